"""A server in another process, on a free port of loopback."""

import contextlib
import http.client
import json
import re
from typing import NamedTuple

from tests.processes import started


class Server(NamedTuple):
    process: object
    port: int

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120))

    def ask(self, body=None, kind="application/json", path="/predict", **headers):
        """Return the status and the answer. With no body, it is a GET."""
        if not isinstance(body, bytes | None):
            body = json.dumps(body).encode()
        with self.connect() as connection:
            method = "GET" if body is None else "POST"
            connection.request(method, path, body, {"Content-Type": kind, **headers})
            return answer_to(connection)


def answer_to(connection):
    response = connection.getresponse()
    is_json = response.getheader("content-type") == "application/json"
    return response.status, json.load(response) if is_json else response.read().decode()


@contextlib.contextmanager
def serving(path, *options):
    with started("-m", "tfkit", "serve", path, "--port=0", *options) as process:
        said = ""
        while not (found := re.search(r"http://127\.0\.0\.1:(\d+)/", said)):
            said += (line := process.stderr.readline())
            assert line, said
        yield Server(process, int(found[1]))
