"""From a recording and its transcript to the times of the transcript's words."""

import dataclasses
import itertools
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tfkit.corpora.speech.alphabet import BLANK
from tfkit.corpora.speech.transcripts import normaliser_of
from tfkit.corpora.text import Place
from tfkit.corpora.words import joined
from tfkit.display import MOST_EXAMPLES, counted, printable
from tfkit.errors import DataError, DataWarning, UsageError
from tfkit.inference.results import CONFIDENCE_DIGITS
from tfkit.inference.speech.aligning.band import find_band
from tfkit.inference.speech.aligning.spool import Spool
from tfkit.inference.speech.aligning.transcript import Written, written_words
from tfkit.inference.speech.aligning.trellis import Trellis
from tfkit.inference.speech.alignment import greedy
from tfkit.inference.speech.cutting import Cutting, cut
from tfkit.inference.speech.predictor import SpeechPredictor, mean_confidence
from tfkit.inference.speech.results import Alignment, Segment, Word
from tfkit.inference.speech.sources import Source

_MOST_MISHEARD = 3  # So few words that are missing from a line were more likely misheard.
_LEAST_UNWRITTEN = 3  # So many labels between two words are speech, and no slip of the model.
_LEAST_MATCH = (
    0.1  # A line with less confidence may have been laid over speech that is not its own.
)


class _Piece(NamedTuple):
    start: float
    end: float
    runs: list[tuple[int, range]]  # Each label that was heard, with its steps.


class _Found(NamedTuple):
    word: Word
    pieces: range  # More than one where speech with no pause was cut inside the word.


def align_transcript(predictor: SpeechPredictor, source: Source, text: str, name: str) -> Alignment:
    """`name` is what messages call the transcript."""
    card, alphabet = predictor.card, predictor.alphabet
    if "characters" not in card:
        raise UsageError("This export gives no times to align with. Export its run again.")
    written = written_words(text, alphabet, normaliser_of(card))
    _require_spelt(written, name)
    spoken = [word for word in written if word.labels != []]
    trellis, rate = Trellis(spoken, alphabet), card["sample_rate"]
    cut_up = cut(source.blocks(rate), rate, Cutting.of(card)._replace(uncut_seconds=0))
    pieces, heard, heard_at, steps = [], [], [], 1
    with Spool() as log_probs:
        for _, found in predictor.hear((None, source.start, piece) for piece in cut_up):
            log_probs.append(found.log_probs)
            pieces.append(_Piece(found.start, found.end, greedy(found.log_probs, BLANK)))
            for label, run in pieces[-1].runs:
                if label not in trellis.silent:
                    heard.append(label)
                    heard_at.append(steps + run.start)
            steps += len(found.log_probs) + 1
        path = trellis.best_path(log_probs, find_band(trellis.labels, heard, heard_at, steps))
        timed = list(_timed(spoken, trellis, pieces, path, log_probs, card["step_seconds"]))
    remaining = iter(_with_the_misheard(spoken, timed))
    placed = [next(remaining) if word.labels != [] else None for word in written]

    inside: list[list[Word]] = [[] for _ in pieces]
    doubtful: set[int] = set()
    for word, at in zip(written, placed, strict=True):
        if at:
            inside[at.pieces.start].append(at.word)
            doubtful.update(at.pieces if word.labels is None or len(at.pieces) > 1 else ())
    segments, unwritten = [], []
    for number, (piece, words) in enumerate(zip(pieces, inside, strict=True)):
        extra = list(_unwritten(predictor, trellis, piece, path[number], bool(words)))
        confidence = 0.0 if extra or number in doubtful else mean_confidence(words) or 0.0
        said = (" ".join if alphabet.has_tokens else joined)([word.word for word in words])
        segments.append(Segment(said, round(piece.start, 2), round(piece.end, 2), confidence))
        unwritten += extra
    result = Alignment(
        text,
        tuple(segments),
        tuple(
            at.word if at else Word(x.word, None, None, 0.0)
            for x, at in zip(written, placed, strict=True)
        ),
        source.file,
        source.channel,
        tuple(dict.fromkeys(word.word for word in written if word.labels is None)),
        tuple(unwritten),
        source=str(source),
    )
    _warn(result, written, name)
    return result


def _require_spelt(written: list[Written], name: str) -> None:
    unknown = [word for word in written if word.labels is None]
    if arrow := next((word for word in written if "-->" in word.word), None):
        raise DataError(f"{Place(name, arrow.line)}: these are subtitles. Give only their words.")
    if not any(word.labels for word in written):
        cause = "has no word" if not unknown else "has no word that the model can spell"
        raise DataError(f"{name} {cause}. Give what is said, in the model's own script.")


def _timed(
    words: list[Written],
    trellis: Trellis,
    pieces: list[_Piece],
    path: list[np.ndarray],
    log_probs: Sequence[np.ndarray],
    step_seconds: float,
) -> Iterator[_Found | None]:
    labels = np.array(trellis.labels)
    peaks, starts, ends = (np.full(len(labels), x) for x in (-np.inf, np.inf, -np.inf))
    piece_of = np.full(len(labels), -1)
    for number, (piece, states, scores) in enumerate(zip(pieces, path, log_probs, strict=True)):
        steps = np.flatnonzero(states % 2)
        at, times = states[steps] // 2, piece.start + steps * step_seconds
        np.maximum.at(peaks, at, scores[steps, labels[at]])
        np.minimum.at(starts, at, np.minimum(times, piece.end))
        np.maximum.at(ends, at, np.minimum(times + step_seconds, piece.end))
        piece_of[at] = number
    for word, (first, stop) in zip(words, itertools.pairwise(trellis.firsts), strict=True):
        if (piece_of[first:stop] < 0).any():
            yield None
            continue
        confidence = float(np.exp(peaks[first:stop].sum())) if word.labels else 0.0
        start, end = round(float(starts[first]), 2), round(float(ends[stop - 1]), 2)
        timed = Word(word.word, start, end, round(confidence, CONFIDENCE_DIGITS))
        yield _Found(timed, range(piece_of[first], piece_of[stop - 1] + 1))


def _with_the_misheard(words: list[Written], timed: list[_Found | None]) -> list[_Found | None]:
    """Put a few words that are missing from a line beside their neighbour in it."""
    placed = list(timed)
    for (line, is_missing), group in itertools.groupby(
        range(len(words)), lambda i: (words[i].line, timed[i] is None)
    ):
        run = list(group)
        beside = [
            i for i in (run[0] - 1, run[-1] + 1) if 0 <= i < len(words) and words[i].line == line
        ]
        if is_missing and len(run) <= _MOST_MISHEARD and beside and (near := timed[beside[0]]):
            is_after = beside[0] < run[0]
            time = near.word.end if is_after else near.word.start
            for i in run:
                word = dataclasses.replace(near.word, word=words[i].word, start=time, end=time)
                pieces = near.pieces[-1:] if is_after else near.pieces[:1]
                placed[i] = _Found(dataclasses.replace(word, confidence=0.0), pieces)
    return placed


def _unwritten(
    predictor: SpeechPredictor, trellis: Trellis, piece: _Piece, states: np.ndarray, has_words: bool
) -> Iterator[Segment]:
    """Yield what the model heard in the gaps between the transcript's words."""
    in_gap = trellis.is_gap[states]

    def seconds(step: int) -> float:
        return round(min(piece.start + step * float(predictor.card["step_seconds"]), piece.end), 2)

    for is_between, group in itertools.groupby(piece.runs, lambda run: in_gap[run[1]].all()):
        runs = list(group)
        loud = [steps for label, steps in runs if label not in trellis.silent]
        if is_between and len(loud) >= (_LEAST_UNWRITTEN if has_words else 1):
            text = predictor.alphabet.decode(label for label, _ in runs)
            yield Segment(text, seconds(loud[0].start), seconds(loud[-1].stop))


def _warn(result: Alignment, written: list[Written], name: str) -> None:
    def warn(examples: Sequence[str], message: str) -> None:
        more = ", ..." * (len(examples) > MOST_EXAMPLES)
        if shown := printable(", ".join(x[:60] for x in examples[:MOST_EXAMPLES]) + more):
            warnings.warn(f"{name}: {message}: {shown}", DataWarning, stacklevel=5)

    warn(
        result.unspellable,
        f"the model cannot spell {counted(len(result.unspellable), 'word')}, so their times are "
        "guesses. Write them as they are said",
    )
    lines = [x.line for x, word in zip(written, result.words, strict=True) if word.start is None]
    warn(
        [f"line {number}" for number in dict.fromkeys(lines)],
        f"no time is given for {counted(len(lines), 'word')} that the recording seems to lack",
    )
    timed = ((x.line, y) for x, y in zip(written, result.words, strict=True) if x.labels and y.end)
    doubted = [
        f"line {number}"
        for number, group in itertools.groupby(timed, lambda pair: pair[0])
        if (mean_confidence([word for _, word in group]) or 0) < _LEAST_MATCH
    ]
    warn(doubted, f"the model heard other words at the times of {counted(len(doubted), 'line')}")
    warn(
        [f"{x.start:.2f}-{x.end:.2f} s" for x in result.untranscribed],
        f"it seems to lack {counted(len(result.untranscribed), 'stretch')} of speech",
    )
