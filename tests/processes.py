"""Trainings in other processes, to be killed or joined into a cluster on loopback."""

import contextlib
import json
import os
import socket
import subprocess
import time

import numpy as np

from tests.support import json_lines, popen, read_json
from tfkit.training.resume.checkpoints import Checkpoints, unpacked

PATIENCE = 300


@contextlib.contextmanager
def started(*arguments, **environment):
    with popen(*arguments, env=os.environ | environment) as process:
        try:
            yield process
        finally:
            process.kill()


def ended(process, timeout=PATIENCE):
    output = process.communicate(timeout=timeout)
    return subprocess.CompletedProcess(process.args, process.returncode, *output)


@contextlib.contextmanager
def cluster(*commands):
    """One worker for each list of arguments. The first is the chief."""
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in commands]
        addresses = [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]
    with contextlib.ExitStack() as stack:
        workers = []
        for index, arguments in enumerate(commands):
            config = {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}}
            workers.append(stack.enter_context(started(*arguments, TF_CONFIG=json.dumps(config))))
        yield workers


def newest_step(run):
    return max(Checkpoints(run / "checkpoints").by_step(), default=-1)


def wait_for_step(process, run, step):
    deadline = time.monotonic() + PATIENCE
    while newest_step(run) < step:
        assert process.poll() is None, ended(process).stderr
        assert time.monotonic() < deadline
        time.sleep(0.005)


def final_variables(run):
    """The weights, the random seeds and the optimizer's state."""
    return unpacked(Checkpoints(run / "checkpoints").newest())["model"]["variables"]


def results(run):
    """All that must not depend on how often a run was stopped."""
    epochs = json_lines((run / "metrics.jsonl").read_text())
    return {
        "variables": final_variables(run),
        "epochs": [epoch | {"seconds": None} for epoch in epochs],
        "kept": (read_json(run / "run.json")["best"]["epoch"], read_json(run / "eval/dev.json")),
    }


def largest_difference(one, other):
    return max(np.abs(np.float64(a) - b).max(initial=0) for a, b in zip(one, other, strict=True))


def stop_after(step, number, out, arguments):
    with started("-m", "tfkit", *arguments) as process:
        wait_for_step(process, out, step)
        process.send_signal(number)
        return ended(process)
