"""Reads a `tokenizer.json`, or a `vocab.txt` as if it were one, and refuses unknown rules."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfkit.errors import DataError, UsageError
from tfkit.pretrained.files import read_object

TOKENIZER, VOCABULARY = "tokenizer.json", "vocab.txt"
_SETTINGS, _ADDED = BESIDE_VOCABULARY = ("tokenizer_config.json", "added_tokens.json")
_MARKS = {"unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
_BERTS_CLASSES = ("BertTokenizer", "DistilBertTokenizer")

Spec = dict[str, Any]


@contextlib.contextmanager
def opened_tokenizer(path: Path) -> Iterator[Spec]:
    """Read a tokenizer. A missing part inside the block is a `DataError` naming it."""
    try:
        spec = _of_vocabulary(path) if path.name == VOCABULARY else read_object(path)
        if added := [token["content"] for token in spec["added_tokens"] if not token["special"]]:
            raise _refusal(path, f"has added words, such as {added[0]!r}")
        if kind_of(spec) is None:
            raise _refusal(
                path, "is neither BERT's WordPiece nor RoBERTa's byte pairs nor XLM-R's Unigram"
            )
        yield spec
    except (DataError, UsageError):
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = str(error) if isinstance(error, UnicodeError) else repr(error)
        raise DataError(f"{path} is not a whole tokenizer ({cause}). Restore it.") from error


def kind_of(spec: Spec) -> str | None:
    """Return "WordPiece", "BPE" or "Unigram", or None if it has rules that tfkit lacks."""
    normalizers, splitters = normalizers_of(spec), splitters_of(spec)
    # Each word is tokenized alone, so the steps that only tidy spaces between words do nothing.
    changing = [step["type"] for step in normalizers if not _tidies_spaces(step)]
    match [step["type"] for step in splitters]:
        case ["BertPreTokenizer"] if changing == ["BertNormalizer"] and len(normalizers) == 1:
            return "WordPiece" if normalizers[0]["clean_text"] else None
        case ["ByteLevel"] if not normalizers:
            return "BPE"
        case ["Metaspace"] | ["WhitespaceSplit", "Metaspace"] if changing in ([], ["Precompiled"]):
            model, marking = spec["model"], splitters[-1]
            is_usual = (
                marking["replacement"] == "\u2581"
                and marking.get("add_prefix_space", True)
                and marking.get("prepend_scheme") != "never"
                and marking.get("split", True)
                and "unk_id" in model
                and not model.get("byte_fallback")
            )
            return "Unigram" if is_usual else None
    return None


def normalizers_of(spec: Spec) -> list[Spec]:
    return _steps(spec["normalizer"], "normalizers")


def splitters_of(spec: Spec) -> list[Spec]:
    return _steps(spec["pre_tokenizer"], "pretokenizers")


def character_map_of(spec: Spec) -> str:
    maps = (x["precompiled_charsmap"] for x in normalizers_of(spec) if x["type"] == "Precompiled")
    return next(maps, None) or ""


def special_of(spec: Spec) -> set[str]:
    return {token["content"] for token in spec["added_tokens"]}


def splits_at_any_space(spec: Spec) -> bool:
    return bool(splitters_of(spec)[0]["type"] == "WhitespaceSplit")


def _steps(part: Spec | None, key: str) -> list[Spec]:
    return [] if part is None else part.get(key, [part])


def _tidies_spaces(step: Spec) -> bool:
    joins = step.get("pattern") == {"Regex": " {2,}"} and step["content"] in (" ", "\u2581")
    return joins or step["type"] == "Strip"


def _of_vocabulary(path: Path) -> Spec:
    """Return the `tokenizer.json` that `transformers` makes of BERT's older files."""
    lines = path.read_text("utf-8").removesuffix("\n").split("\n")
    vocabulary = {piece: number for number, piece in enumerate(lines)}
    settings, added = (
        read_object(other) if other.is_file() else {}
        for other in map(path.with_name, (_SETTINGS, _ADDED))
    )
    _require_berts_rules(path.with_name(_SETTINGS), settings)
    if "do_lower_case" not in settings and any(x.istitle() for x in lines if x.isascii()):
        raise UsageError(
            f"{path} has capital letters, and no {_SETTINGS} beside it says whether to lower-case "
            'text. Put the model in a folder, with {"do_lower_case": false} in that file.'
        )
    listed = list(settings.get("added_tokens_decoder", {}).values())
    marks = {token["content"] for token in listed}
    listed += [{"content": x, "special": False} for x in added if x not in marks]
    return {
        "added_tokens": listed,
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": settings.get("tokenize_chinese_chars", True),
            "strip_accents": settings.get("strip_accents"),
            "lowercase": settings.get("do_lower_case", True),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "unk_token": _MARKS["unk_token"],
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": vocabulary,
        },
    }


def _require_berts_rules(path: Path, settings: Spec) -> None:
    for key, value in settings.items():
        if key in _MARKS:
            is_usual = (value["content"] if isinstance(value, dict) else value) == _MARKS[key]
        elif key == "tokenizer_class":
            is_usual = value is None or value.removesuffix("Fast") in _BERTS_CLASSES
        else:
            is_usual = {"do_basic_tokenize": value, "never_split": not value}.get(key, True)
        if not is_usual:
            raise _refusal(path, f"has {key}={value!r}")


def _refusal(path: Path, cause: str) -> UsageError:
    return UsageError(f"{path} {cause}, so tfkit cannot follow it. Choose another encoder.")
