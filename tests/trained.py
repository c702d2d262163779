"""One small run of each recipe, and its export, made once for all tests and workers."""

import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import filelock
import pytest

from tests import conversations, digits, sounds
from tests.support import ROOT, read_json, succeeds, tfkit_command

TINY_ASR = [f"--set=model.{setting}" for setting in ("layers=1", "units=24", "channels=8")]


def _arguments(recipe, data):
    if recipe in ("srl", "tagger"):
        return [ROOT / f"recipes/{recipe}/quickstart.yaml"]
    data.mkdir(exist_ok=True)
    common = [recipe, "--set=training.learning_rate=0.01", "--data"]
    if recipe == "asr":
        # From seed 0's weights, so small a model learns to say everything at a clip's end.
        options = ["--epochs=40", "--seed=1", "--set=data.batch_size=8", *TINY_ASR]
        return [*common, sounds.write_corpus(data), *options]
    if recipe == "seq2seq":
        options = ["--epochs=12", "--set=data.batch_size=16", "--set=data.boundaries=[[5,5]]"]
        return [*common, digits.write_corpus(data), *options, *digits.TINY]
    options = ["--epochs=25", "--set=data.batch_size=16", "--set=model.prompt_dropout=0.25"]
    options += ["--set=training.patience=null", conversations.CLASSIC, *conversations.TINY]
    return [*common, conversations.write_corpus(data), *options]


class Trained:
    """Calling it gives a recipe's run folder. A test that writes there takes a `copy`."""

    def __init__(self, folder):
        self._folder = folder

    def __call__(self, recipe):
        data = self._folder / f"{recipe}-data"
        return self._made(recipe, lambda: ["train", *_arguments(recipe, data)])

    def export(self, recipe, form=None):
        options = [f"--format={form}"] if form else []
        return self._made(
            f"{recipe}-{form or 'export'}", lambda: ["export", self(recipe), *options]
        )

    def copy(self, recipe, into):
        return shutil.copytree(self(recipe), into / "run")

    def output(self, name):
        """What the command printed as it made "srl" or "srl-export"."""
        recipe, is_export, _ = name.partition("-export")
        (self.export if is_export else self)(recipe)
        return SimpleNamespace(**read_json(self._folder / f"{name}.json"))

    def _made(self, name, arguments):
        out, printed = self._folder / f"{name} rün", self._folder / f"{name}.json"
        with filelock.FileLock(self._folder / f"{name}.lock"):
            if not printed.exists():
                # As a user runs it: a log level that is set asks for TensorFlow's start-up notices.
                hidden = "TF_CPP_MIN_LOG_LEVEL" * (name == "srl")
                env = {key: value for key, value in os.environ.items() if key != hidden}
                done = tfkit_command(*arguments(), "--out", out, env=env)
                printed.write_text(json.dumps({"stdout": succeeds(done), "stderr": done.stderr}))
        return out


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "trained"
    folder = Path(os.environ.get("TFKIT_TEST_RUNS", folder))  # Several suites may share them.
    folder.mkdir(exist_ok=True)
    return Trained(folder)


def served_answers(folder, batches):
    """What `serving_default` gives a program that has only TensorFlow."""
    import tensorflow as tf

    from tfkit.export import replay

    model = tf.saved_model.load(folder)
    return [replay.answer(model.signatures["serving_default"], batch) for batch in batches]
