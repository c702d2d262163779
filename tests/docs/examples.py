"""Finds the examples in the manual and the public docstrings, and runs the Python ones."""

import contextlib
import inspect
import io
import linecache
import re
import sys
import textwrap
import types
from typing import NamedTuple

from docs.tools import public_api
from docs.tools.pages import ROOT, pages

# The runs and exports that an example may take as given, with their recipes.
RUNS = {"runs/ner": "tagger", "runs/srl": "srl", "runs/asr": "asr", "runs/chat": "chatbot"}
RUNS |= {"runs/seq2seq": "seq2seq"}
EXPORTS = {"served": "tagger", "served-srl": "srl", "served-asr": "asr", "served-chat": "chatbot"}
EXPORTS |= {"served-seq2seq": "seq2seq"}
_FENCE = re.compile(
    r"^(?:<!-- test: (\w+) -->\n\n)?( *)```(\w*)\n(.*?)^\2```$", re.DOTALL | re.MULTILINE
)
_PROMISED_OUTPUT = re.compile(r"^ *print\(.*#.* -> (.*)$", re.MULTILINE)


class Block(NamedTuple):
    language: str
    code: str
    mark: str  # From a comment such as `<!-- test: encoders -->` before the block.


def blocks_in(text):
    found = _FENCE.findall(text)
    return [Block(language, textwrap.dedent(code), mark) for mark, _, language, code in found]


def documents():
    """The blocks of each page and each public docstring, by its name."""
    texts = {str(page.relative_to(ROOT)): page.read_text() for page in pages()}
    for module in public_api.modules():
        texts[module.__name__] = module.__doc__
        for name, value in public_api.exports(module).items():
            path = f"{module.__name__}.{name}"
            members = public_api.members(value) if inspect.isclass(value) else {}
            texts[path] = value.__doc__
            texts |= {f"{path}.{key}": member.__doc__ for key, member in members.items()}
    return {name: blocks_in(inspect.cleandoc(text or "")) for name, text in texts.items()}


def run(name, codes):
    """Run blocks in one namespace. `print(x)  # -> TEXT` must print TEXT as a line."""
    module = sys.modules["example"] = types.ModuleType("example")
    try:
        for number, code in enumerate(codes, start=1):
            file = module.__file__ = f"<{name}, block {number}>"
            linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(code, file, "exec"), vars(module))
            lines = iter(printed.getvalue().splitlines())
            for promised in _PROMISED_OUTPUT.findall(code):
                assert promised in lines, f"{file} printed {printed.getvalue()!r}, not {promised!r}"
    finally:
        del sys.modules["example"]
    return vars(module)
