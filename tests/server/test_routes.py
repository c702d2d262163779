"""`tfkit serve`, as its clients see it."""

import concurrent.futures
import io
import json
import signal
import socket
import time

import numpy as np
import pytest
import soundfile

import tfkit
from tests import sounds
from tests.processes import ended
from tests.server.serving import answer_to, serving
from tests.test_stored_files import assert_holds

TEXT = "Anna Berg moved to New York."


@pytest.fixture(scope="module")
def tagger(trained):
    with serving(export := trained.export("tagger", "onnx")) as server:
        yield server, tfkit.load(export)


@pytest.fixture(scope="module")
def recogniser(trained):
    with serving(export := trained.export("asr", "onnx"), "--max-megabytes=2") as server:
        yield server, tfkit.load(export)


def encoded(samples, rate=sounds.RATE, kind="FLAC"):
    soundfile.write(file := io.BytesIO(), samples, rate, format=kind)
    return file.getvalue()


def as_form(*contents, disposition='; filename="a.flac"'):
    head = f'--cut\r\nContent-Disposition: form-data; name="file"{disposition}\r\n\r\n'.encode()
    body = b"".join(head + content + b"\r\n" for content in contents) + b"--cut--\r\n"
    return body, "multipart/form-data; boundary=cut"


def test_an_answer_is_the_results_dict(tagger):
    server, run = tagger
    expected = run.predict(TEXT).to_dict()
    assert expected["spans"]
    assert server.ask(TEXT.encode(), "Text/Plain; charset=utf-8") == (200, expected)
    assert server.ask(TEXT) == server.ask({"text": TEXT}) == (200, expected)
    words = {"words": ["Omar", "left"]}
    assert server.ask([words]) == (200, [run.predict(words).to_dict()])
    assert server.ask([]) == (200, [])


def test_it_describes_itself_with_no_network(tagger):
    server, _ = tagger
    assert server.ask(path="/health")[1].items() >= {"status": "ok", "recipe": "tagger"}.items()
    assert set(server.ask(path="/openapi.json")[1]["paths"]) == {"/predict", "/health"}
    for status, page in (server.ask(path=path) for path in ("/", "/docs")):
        assert status == 200
        assert "https://" not in page


@pytest.mark.parametrize(
    ("request_", "status", "message"),
    [
        ((b"text=Hi", "application/x-www-form-urlencoded"), 415, "Content-Type: text/plain"),
        ((b"\xff", "text/plain"), 400, "not UTF-8"),
        ((b"Hi",), 400, "not JSON"),
        ((b"[" * 100_000,), 400, "not JSON"),
        ((b"a" * 1_000_001, "text/plain"), 413, "limit of 1 MB"),
        ((["a"] * 1001,), 413, "1,000 inputs"),
        (("a", "application/json", "/predict?beam=3"), 400, "no parameter 'beam'"),
        (({"path": "README.md"},), 422, "the key 'path' is not read"),
        ((["a", 7],), 422, "inputs[1]: expected text"),
        (("\ud800",), 422, "half of a character"),
        (("a", "application/json", "/nowhere"), 404, "POST inputs to /predict"),
        ((b"a\0", "text/plain; charset=UTF-16LE"), 415, "charset is not UTF-8"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_bad_request_is_told_why(tagger, request_, status, message):
    found, answer = tagger[0].ask(*request_)
    assert found == status
    assert message in answer["error"]


def test_a_body_of_no_stated_size_is_cut_off_at_the_limit(tagger):
    with tagger[0].connect() as connection:
        connection.request(
            "POST", "/predict", [b"a " * 300_000] * 2, {"Content-Type": "text/plain"}
        )
        assert answer_to(connection)[0] == 413


def test_a_request_names_no_file(tagger, recogniser, tmp_path):
    path = str(sounds.record(tmp_path / "a.wav") or tmp_path / "a.wav")
    assert tagger[0].ask(path)[1]["text"] == path
    assert recogniser[0].ask(path)[0] == recogniser[0].ask(path.encode(), "text/plain")[0] == 415
    lists = [path, json.dumps({"audio": path}), f"ffconcat version 1.0\nfile {path}\n"]
    assert [recogniser[0].ask(x.encode(), "audio/wav")[0] for x in lists] == [422] * 3


def test_clients_at_once_each_get_their_own_answer(tagger):
    server, run = tagger
    bodies = [{"text": n} if n % 5 == 0 else f"Anna left Oslo{' again' * n}." for n in range(60)]
    with concurrent.futures.ThreadPoolExecutor(16) as clients:
        for body, (status, answer) in zip(bodies, clients.map(server.ask, bodies), strict=True):
            assert status == (200 if isinstance(body, str) else 422)
            assert_holds(answer, run.predict(body).to_dict() if status == 200 else {})


def test_a_recording_comes_as_the_body_or_in_a_form(recogniser, tmp_path):
    server, run = recogniser
    both = np.stack([sounds.spoken(text, 22050) for text in ("ab ca", "bc ab")], axis=1)
    (path := tmp_path / "a.flac").write_bytes(content := encoded(both, 22050))
    expected = 200, run.predict(path).to_dict()
    assert server.ask(content, "audio/flac") == server.ask(*as_form(content)) == expected
    second = server.ask(content, "", "/predict?channel=1")[1]
    assert second == run.predict(path, channel=1).to_dict()
    assert second["text"] == "bc ab"


def test_a_bad_recording_is_told_why(recogniser):
    good = encoded(sounds.spoken("ab " * 9))
    for request, status, message in [
        ((b"", "audio/wav"), 422, "the body: it is empty"),
        ((b"a.wav", "audio/wav"), 422, "--data-binary @FILE"),
        ((good[:9000] + bytes(9000), "audio/flac"), 422, "the body: it is damaged"),
        ((encoded(np.zeros(601_000), 1000), "audio/flac"), 422, "over 600 s long"),
        ((encoded(np.zeros((9, 9)), kind="WAV"), "audio/wav"), 422, "over 8 channels"),
        ((good, "", "/predict?channel=1"), 422, "its last channel is 0"),
        ((good, "", "/predict?channel=left"), 400, "a number from 0"),
        (as_form(good, good), 400, "one file and no other field"),
        (as_form(b"a.wav", disposition=""), 400, "one file and no other field"),
        ((b"not a form", as_form()[1]), 400, ""),
        (as_form(bytes(2_000_000)), 413, "limit of 2 MB"),
    ]:
        found, answer = recogniser[0].ask(*request)
        assert (found, message in answer["error"]) == (status, True), answer


def test_a_full_queue_refuses_and_sigterm_finishes_what_is_in_flight(trained):
    with (
        serving(trained.export("tagger", "onnx"), "--max-queue=1") as server,
        server.connect() as slow,
    ):
        headers = {"Content-Type": "text/plain", "Content-Length": len(TEXT)}
        slow.request("POST", "/predict", TEXT[:4], headers)
        while not server.ask(path="/health")[1]["in_flight"]:
            time.sleep(0.01)
        assert server.ask(TEXT)[0] == 503
        server.process.send_signal(signal.SIGTERM)
        while True:
            try:
                server.ask(path="/health")
            except ConnectionError:
                break
        slow.send(TEXT[4:].encode())
        assert answer_to(slow)[1]["text"] == TEXT
        assert "Traceback" not in ended(server.process).stderr


def test_a_port_that_is_taken_is_named(trained):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(tfkit.UsageError, match=f"port {port}: Address already in use. Give"):
            tfkit.serve(trained("tagger"), port=port)
