"""Opening a SavedModel as a back end with its card."""

import logging
from pathlib import Path
from typing import Any

import tensorflow as tf
from google.protobuf.message import DecodeError

from tfkit.errors import DataError, UsageError
from tfkit.export.card import COPY_AGAIN
from tfkit.export.serving import as_backend
from tfkit.features.log_mel import FRAMES_PER_SECOND
from tfkit.inference.backend import Backend, Card

# An export with no card is known by its inputs, and by an output that it must have.
_WITHOUT_A_CARD = {
    ("words",): ("tags", "tagger", "tagger"),
    ("predicate", "words"): ("tags", "srl", "srl"),
    ("audio", "lengths"): ("text", "asr", "speech"),
    ("text",): ("reply_ids", "chatbot", "chat"),
}


def open_saved_model(folder: Path, card: Card | None) -> tuple[Backend, Card]:
    # It warns, for each function, that the export cannot be trained further.
    log = logging.getLogger("absl")
    log.addFilter(is_wanted := lambda record: "unsaved custom gradients" not in str(record.msg))
    try:
        model = tf.saved_model.load(str(folder))
    except (DecodeError, IndexError, OSError, RuntimeError, ValueError, tf.errors.OpError) as error:
        raise DataError(f"{folder} is damaged. {COPY_AGAIN}") from error
    finally:
        log.removeFilter(is_wanted)
    signatures = model.signatures
    if card is None:
        if "predict" in signatures:
            raise DataError(f"{folder} lacks assets.extra/tfkit.json. Copy all of it again.")
        card = _inferred_card(folder, signatures.get("serving_default"))
    names = set(signatures) - ({"serving_default"} if "predict" in signatures else set())
    return as_backend([signatures[name] for name in sorted(names)], model), card


def _inferred_card(folder: Path, serve: Any) -> Card:
    inputs = tuple(sorted(serve.structured_input_signature[1])) if serve else ()
    output, recipe, predictor = _WITHOUT_A_CARD.get(inputs, ("", "", ""))
    if not output or output not in serve.structured_outputs:
        raise UsageError(f"{folder} is not tfkit's export. Open it with tf.saved_model.load.")
    card: Card = {"recipe": recipe, "predictor": predictor}
    if recipe == "asr":
        functions = serve.graph.as_graph_def().library.function
        hop = next(n for f in functions for n in f.node_def if n.name == "stft/frame_step")
        card["sample_rate"] = FRAMES_PER_SECOND * int(tf.make_ndarray(hop.attr["value"].tensor))
    return card
