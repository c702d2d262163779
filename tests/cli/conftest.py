import logging
import warnings
from types import SimpleNamespace

import pytest

from tfkit.cli.main import main


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command in this process, which saves importing TensorFlow each time."""
    log = logging.getLogger("tfkit")
    monkeypatch.setattr(log, "handlers", [])
    monkeypatch.setattr(log, "propagate", True)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["tfkit", *map(str, arguments)])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(returncode=stop.value.code, stdout=out, stderr=err)

    return run
