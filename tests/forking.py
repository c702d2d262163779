"""Starts `python -m MODULE` as a fork of a process that has already imported TensorFlow.

That saves four seconds a process. The fork has its own streams, folder, environment, signals and
exit status, and has not started TensorFlow's runtime. It does not see TensorFlow or tfkit being
imported, so a test of that passes `fresh=True`. So does a test of `configure_process`.
"""

import atexit
import ctypes
import functools
import gc
import importlib
import itertools
import json
import os
import runpy
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import wrapt

import tfkit
from tfkit.compilation.names import make_stable

# Any other variable may be read at import, so a process that changes one is started afresh.
_READ_LATER = ("TF_CONFIG", "TF_NUM_", "XLA_FLAGS", "TFKIT_", "PYTEST_", "HF_")
_SET_CHILD_SUBREAPER = 36  # From linux/prctl.h.
_HAND_OVER = """
import json, os, socket, sys
request = json.dumps([sys.argv[2:], os.getcwd(), dict(os.environ)]).encode()
socket.send_fds(socket.socket(fileno=int(sys.argv[1])), [request], [0, 1, 2])
"""
_one_at_a_time = threading.Lock()
# Forks inherit a hash seed. Two servers take turns, so that work that depends on it still differs.
_turns = itertools.cycle(range(2))


def popen(arguments, *, fresh=False, **options):
    """Return `subprocess.Popen` of Python with these arguments, forked where that is the same."""
    command = [sys.executable, *map(str, arguments)]
    environment = _read_at_import(os.environ)
    if (
        fresh
        or sys.platform != "linux"
        or command[1] != "-m"
        or "preexec_fn" in options
        or _read_at_import(options.get("env") or os.environ) != environment
    ):
        return subprocess.Popen(command, **options)
    with _one_at_a_time:
        return _fork(_server(next(_turns), environment), command, options)


def tune_process():
    """Make this process quick at tests, and let it share XLA's cache with the others."""
    tfkit.configure_process(quiet=False, xla_cache=False, graph_cache=False)
    wrapt.register_post_import_hook(lambda _: make_stable(), "tensorflow")
    # Tracing makes millions of objects, and the collector would keep going through them. A full
    # collection, which frees the graphs of all the tests so far, takes up to 40 s.
    gc.set_threshold(50_000, 20, 1_000_000)


def _read_at_import(environment):
    return frozenset(item for item in environment.items() if not item[0].startswith(_READ_LATER))


def _fork(server, command, options):
    """A short-lived process hands the server its streams, and the fork then takes its place."""
    messenger = [sys.executable, "-I", "-S", "-c", _HAND_OVER, str(server.fileno()), *command[2:]]
    process = subprocess.Popen(messenger, pass_fds=[server.fileno()], **options)
    assert process.wait() == 0, "The fork server has ended."
    process.args, process.pid, process.returncode = command, int(server.recv(32)), None
    return process


@functools.cache
def _server(turn, environment):
    """Return a socket to a server. There is one for each turn and each state of `os.environ`."""
    # Each fork's parent exits at once. This process then adopts the fork, and so can wait for it.
    assert ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        # Python fits its streams to what they are at its start, and a fork's are pipes.
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = [sys.executable, "-m", __name__, str(theirs.fileno())]
        root = Path(__file__).parents[1]
        process = subprocess.Popen(command, cwd=root, pass_fds=[theirs.fileno()], **pipes)
    atexit.register(process.kill)
    assert ours.recv(32) == b"ready", process.communicate()[1].decode()
    return ours


def _serve(client):
    """Fork for each request. This returns in each fork, with the request and the streams."""
    client.send(b"ready")
    while True:
        request, streams, *_ = socket.recv_fds(client, 2**20, 3)
        if not request:
            os._exit(0)
        reader, writer = os.pipe()
        if not (parent := os.fork()):
            if not (fork := os.fork()):
                os.close(reader)
                os.close(writer)
                return json.loads(request), streams
            os.write(writer, b"%d" % fork)
            os._exit(0)
        os.waitpid(parent, 0)
        client.send(os.read(reader, 32))
        for descriptor in (reader, writer, *streams):
            os.close(descriptor)


def _main():
    gc.disable()
    tune_process()
    for module in ("tensorflow", "keras", "tfkit.cli.main", "tfkit.training.model"):
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    with socket.socket(fileno=int(sys.argv[1])) as client:
        (arguments, folder, environment), streams = _serve(client)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    np.random.seed()
    sys.argv = arguments
    sys.path[0] = folder
    runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _main()
