"""The server's front page, as Chromium shows it."""

import contextlib

import pytest

import tfkit
from tests import sounds
from tests.server.serving import serving
from tests.test_pages import HOSTILE, chromium

pytestmark = pytest.mark.browser


@contextlib.contextmanager
def opened(path):
    with serving(path) as server, chromium() as browser:
        page, origin, events = browser.new_page(), f"http://127.0.0.1:{server.port}/", []
        for event in ("request", "dialog", "pageerror"):
            page.on(event, lambda found: events.append(getattr(found, "url", found)))
        page.goto(origin)
        yield page
        assert [x for x in events if not str(x).startswith((origin, "data:"))] == []
        assert page.locator("body img, body script").count() == 0
        page.set_viewport_size({"width": 380, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 380


def send(page, text, shown):
    page.fill("#text", text)
    page.press("#text", "Enter")
    page.locator(shown).first.wait_for()
    return page.locator(shown).all_inner_texts()


def test_spans_are_highlighted_and_text_stays_text(trained):
    text = f"🙂 Anna Berg moved to New York. {HOSTILE}"
    spans = tfkit.load(export := trained.export("tagger", "onnx")).predict(text).spans
    with opened(export) as page:
        assert send(page, text, "mark") == [f"{x.text} {x.label}" for x in spans]
        assert "alert(2)" in page.inner_text("#result")
        page.goto(page.url + "docs")
        page.get_by_text("/predict").first.wait_for()
        page.go_back()


def test_roles_lie_under_their_words(trained):
    with opened(trained.export("srl", "onnx")) as page:
        cells = send(page, "The girl sent a photo to her uncle.", "#result td")
        assert {"girl", "V", "ARG0"} <= set(cells)


def test_a_recording_gets_its_words_with_times(trained, tmp_path):
    sounds.record(tmp_path / "a.wav", "ab ca")
    (tmp_path / "b.wav").write_text("No sound.")
    with opened(trained.export("asr", "onnx")) as page:
        page.set_input_files("#audio", tmp_path / "b.wav")
        page.get_by_text("it is damaged").wait_for()
        page.set_input_files("#audio", tmp_path / "a.wav")
        word, start, end, _ = page.locator("#result tr").nth(2).inner_text().split()
        assert (word, 0.3 < float(start) < float(end)) == ("ca", True)


def test_an_input_is_mapped(trained):
    expected = tfkit.load(run := trained("seq2seq")).predict("one two").text
    with opened(run) as page:
        assert send(page, "one two", "#result td")[0] == expected


def test_a_conversation_keeps_its_turns(trained):
    conversation = tfkit.load(export := trained.export("chatbot")).conversation()
    with opened(export) as page:
        for turn, text in enumerate(["Hello", HOSTILE], start=1):
            conversation.say(text)
            send(page, text, f"#turns p:nth-child({2 * turn})")
        assert page.locator("#turns p").all_text_contents() == conversation.turns
        page.click("#again")
        assert page.locator("#turns p").count() == 0
