"""Both pages, as Chromium shows them."""

import contextlib
import json
import shutil

import pytest

from tests.support import succeeds, tfkit_command

pytestmark = pytest.mark.browser
HOSTILE = "<img/src=x/onerror=alert(1)></svg><script>alert(2)</script>$x^$"


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Install Chromium, and put it on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextlib.contextmanager
def opened(path):
    with chromium() as browser:
        page = browser.new_page()
        events = []
        for event in ("request", "dialog", "pageerror", "console"):
            page.on(event, lambda found: events.append(getattr(found, "url", found)))
        page.goto(path.as_uri())
        yield page
        assert events == [path.as_uri()]
        assert page.locator("script, img").count() == 0
        for width in (1280, 380):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            for figure in page.locator("svg").all():
                assert figure.bounding_box()["height"] > 80


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    (folder / "train.txt").write_text("".join(f"hi {n}\n<b>$x^$ 语 {n % 3}\n" for n in range(30)))
    (folder / "dev.txt").write_text(f"hi 0\n<b>$x^$ 语 0\nwho\n{HOSTILE}\nwhy\nso\n")
    return folder


def test_the_validation_page(corpus):
    source = corpus / "data.py"
    source.write_text(
        "def load():\n"
        "    train = [(['a'] * n, ['O'] * n) for n in range(1, 9)]\n"
        f"    return {{'train': train, '<i>dev': [(['a'], [{HOSTILE!r}])]}}\n"
    )
    succeeds(tfkit_command("validate", f"{source}:load", "--html", corpus / "lists.html"))
    with opened(corpus / "lists.html") as page:
        assert HOSTILE in page.locator(".card", has_text="unseen-labels").inner_text()
        assert page.locator("#splits td:first-child").all_inner_texts() == ["train", "<i>dev"]
        assert HOSTILE[:20] in page.locator("svg").last.text_content()

    succeeds(tfkit_command("validate", "chatbot", "--data", corpus, "--html", corpus / "v.html"))
    with opened(corpus / "v.html") as page:
        assert page.locator("figcaption").all_inner_texts() == ["Lengths", "Buckets", "Labels"]
        assert page.locator(".verdict").inner_text().startswith("Passed: 0 errors")
        assert "dev.txt:2" in page.locator(".warning", has_text="split-overlap").inner_text()


def test_the_errors_of_a_tagger(trained, tmp_path):
    run = trained.copy("tagger", tmp_path)
    spans = [{"label": HOSTILE, "start": 0, "stop": 1, "confidence": 0.9}]
    row = {"source": f'"{HOSTILE}', "words": [HOSTILE], "tags": [f"B-{HOSTILE}"], "spans": spans}
    rows = (json.dumps(row | {"gold": [f"B-label {n}"]}) + "\n" for n in range(50))
    (run / "eval/dev.predictions.jsonl").write_text("".join(rows))
    succeeds(tfkit_command("report", run))
    with opened(run / "report.html") as page:
        errors = page.locator(".errors").first
        assert errors.locator(".confusion tr").count() == 1 + 40 + 2
        assert HOSTILE in errors.locator(".confusion th").all_inner_texts()
        assert sum(map(int, errors.locator(".wrong").all_inner_texts())) == 50
        assert "share right" in errors.locator("svg").text_content()


def test_the_page_of_a_run(corpus):
    run, options = corpus / "run", ["--epochs=2", "--set=model.units=8"]
    succeeds(tfkit_command("train", "chatbot", "--data", corpus, "--out", run, *options))
    assert succeeds(tfkit_command("report", run)) == f"{run / 'report.html'}\n"
    with opened(run / "report.html") as page:
        assert page.locator("figcaption").all_inner_texts() == [
            "Training loss",
            "Dev bits_per_char",
        ]
        assert page.locator("th").all_inner_texts() == ["bucket", "pairs", "perplexity"]
        assert page.locator(".card dd").nth(1).inner_text() == HOSTILE
