import gc
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.forking import tune_process
from tests.support import python

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")

# These take longest, so they start first and the workers end together.
_FIRST = ["cli", "api", "docs", "compilation", "training", "layers", "ops", "addons"]
# Tests' tensors are tiny, so optimising the machine code takes far longer than it saves.
# With these, XLA compiles four times as fast. Its loops then take time quadratic in their steps,
# so a test with thousands of steps is marked `long_rows`.
_QUICK_XLA = (
    "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1 "
    "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters=true"
)


def pytest_addoption(parser):
    parser.addoption("--optimised", action="store_true", help="optimise XLA's code, as for a user")


def pytest_configure(config):
    if not (optimised := config.getoption("--optimised")):
        os.environ.setdefault("XLA_FLAGS", _QUICK_XLA)
    # Workers and the processes that tests start inherit this, so they all share one cache.
    # Its keys ignore XLA's flags, so an optimised run that a plain one started has its own.
    if "TF_XLA_FLAGS" not in os.environ or (optimised and not hasattr(config, "workerinput")):
        folder = tempfile.mkdtemp(prefix="tfkit-xla-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
        os.environ["TF_XLA_FLAGS"] = f"--tf_xla_persistent_cache_directory='{folder}'"
    tune_process()


def pytest_collection_modifyitems(items):
    ranks = {folder: rank for rank, folder in enumerate(_FIRST)}
    items.sort(key=lambda item: ranks.get(item.path.parent.name, len(ranks)))
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """XLA's flags hold for a whole process, so a test that needs others gets a process."""
    if pyfuncitem.get_closest_marker("long_rows") and os.environ.get("XLA_FLAGS") == _QUICK_XLA:
        options = ["--optimised", "-p", "no:cacheprovider", pyfuncitem.nodeid]
        done = python("-m", "pytest", *options, env=os.environ | {"XLA_FLAGS": ""})
        assert done.returncode == 0, done.stdout + done.stderr
        return True
    return None


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["TFKIT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real corpora are not in ../shared/data")
    return folder
