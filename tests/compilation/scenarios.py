"""Processes that compile one function with the cache on, and report what they found.

Each is a fork of this one, made before TensorFlow's runtime starts. Run as `scenarios.py FOLDER`.
"""

import atexit
import json
import os
import resource
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import tensorflow as tf

from tfkit.compilation import cache

FACTOR, OTHER = 1234.5, 7.0
LOADING = "Loading cached entry"


def start(factors=(FACTOR,), *, before=None, after=None, **environment):
    """Return a function that waits for the process and returns its report."""
    output, log = tempfile.TemporaryFile("w+"), tempfile.TemporaryFile("w+")  # noqa: SIM115
    if not (child := os.fork()):
        try:
            os.dup2(log.fileno(), 2)
            os.environ.update(environment)
            atexit._clear()
            if before:
                before()
            with cache.around_import():
                pass
            values = [multiply(factor) for factor in factors]
            print(json.dumps(values), file=output, flush=True)
            if after:
                after()
            atexit._run_exitfuncs()
        except BaseException:
            sys.excepthook(*sys.exc_info())
        os._exit(0)

    def report():
        os.waitpid(child, 0)
        with output, log:
            output.seek(0), log.seek(0)
            values, said = json.loads(output.read() or "null"), log.read()
        files = [path.name for path in entries()]
        return {"values": values, "hits": said.count(LOADING), "files": files, "said": said}

    return report


def run(*arguments, **options):
    return start(*arguments, **options)()


def multiply(factor):
    return float(tf.function(lambda x: x * factor, jit_compile=True, autograph=False)(tf.ones(())))


def entries():
    return sorted(Path(os.environ["TFKIT_CACHE"]).glob("xla/*"))


def change_constant(entry):
    """The first copy is in the computation, which TensorFlow checks. The others are executed."""
    right, wrong = np.float32(FACTOR).tobytes(), np.float32(OTHER).tobytes()
    checked, _, executed = entry.partition(right)
    return checked + right + executed.replace(right, wrong)


def patching(*arguments, **options):
    return lambda: mock.patch.object(*arguments, **options).start()


def fill_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))


def kill(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def scenarios(folder):
    home = folder / "cache"
    os.environ["TFKIT_CACHE"] = str(home)
    yield "cold", run()
    shutil.copytree(home, folder / "warm")
    (entry,) = entries()
    sound = entry.read_bytes()

    def reset(*, warm=True):
        shutil.rmtree(home, ignore_errors=True)
        if warm:
            shutil.copytree(folder / "warm", home)

    yield "warm", run()
    yield "after other work", run(before=tf.Graph)
    yield "child of a caching process", run(TF_XLA_FLAGS=cache._FLAGS)
    yield "namesakes", run([OTHER, FACTOR])

    damages = {"empty": b"", "truncated": sound[:-99], "changed": change_constant(sound)}
    for name, damaged in damages.items():
        reset()
        entry.write_bytes(damaged)
        yield name, run()
        yield f"after {name}", run()

    for name, options in {
        "other flags": {"XLA_FLAGS": "--xla_cpu_enable_fast_math=true"},
        "other TF_XLA_FLAGS": {"TF_XLA_FLAGS": "--tf_xla_min_cluster_size=9"},
        "other version": {"before": patching(tf.version, "VERSION", "9")},
        "other processor": {"before": patching(cache.machine, "processor", lambda: ["z80"])},
        "other cores": {"before": patching(os, "sched_getaffinity", lambda _: range(999))},
        "other user": {"before": patching(os, "getuid", lambda: -1)},
    }.items():
        reset()
        yield name, run(**options)

    reset(warm=False)
    yield "late flags", run(after=lambda: os.environ.update(XLA_FLAGS="--xla_cpu_ftz=false"))
    own = f"--tf_xla_persistent_cache_directory={folder / 'own'}"
    yield "own cache", run(TF_XLA_FLAGS=own)
    (folder / "flags.txt").write_text(own)
    yield "own file of flags", run(TF_XLA_FLAGS=str(folder / "flags.txt"))
    (unchecked,) = (folder / "own").iterdir()
    unchecked.write_bytes(change_constant(unchecked.read_bytes()))
    yield "own cache, changed", run(TF_XLA_FLAGS=own)

    yield "full disk", run(before=fill_disk)
    yield "no folder", run(TFKIT_CACHE=str(folder / "flags.txt"))
    yield "killed", run(after=patching(Path, "replace", kill))
    yield "after killed", run()
    refusal = PermissionError(13, "Read-only file system")
    yield (
        "read-only",
        run([FACTOR, OTHER], before=patching(Path, "write_bytes", side_effect=refusal)),
    )

    reset(warm=False)
    for number, report in enumerate([start([1.5, 2.5, 3.5]) for _ in range(3)]):
        yield f"writer {number}", report()
    yield "after writers", run([1.5, 2.5, 3.5])

    reset()
    os.utime(entry, (0, 0))
    yield "bounded", run([1.5, 2.5], before=patching(cache, "MOST_BYTES", 2.5 * len(sound)))


if __name__ == "__main__":
    print(json.dumps(dict(scenarios(Path(sys.argv[1])))))
