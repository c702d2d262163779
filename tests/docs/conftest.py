import re
import shutil

import pytest

from tests import sounds
from tests.docs.examples import EXPORTS, RUNS
from tests.support import ROOT


@pytest.fixture
def prepare(trained, tmp_path, monkeypatch):
    """Work in an empty folder. The function puts there whatever an example takes as given."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)  # A server would never return.
    for folder in ("recipes", "pipelines", "examples"):
        if (ROOT / folder).is_dir():
            shutil.copytree(ROOT / folder, folder)

    def prepare(code):
        for path, recipe in RUNS.items():
            if _reads(code, path):
                shutil.copytree(trained(recipe), path)
        for path, recipe in EXPORTS.items():
            if _reads(code, path):
                shutil.copytree(trained.export(recipe), path)
        if _reads(code, "light"):
            shutil.copytree(trained.export("tagger", "onnx"), "light")
        for name in set(re.findall(r"\b[ab]\.(?:wav|mp3)\b", code)):
            sounds.record(tmp_path / name)

    return prepare


def _reads(code, path):
    """Whether the first use of `path` is to read it, and not to create it."""
    first = re.search(rf"""(out=|--out|export\()?["' ]{path}(?![\w-])""", code)
    return first and not first[1]
