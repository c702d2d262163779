"""Opening an export of either format as a back end with its card."""

from pathlib import Path

from tfkit import extras
from tfkit.errors import DataError
from tfkit.export.card import COPY_AGAIN, is_onnx, read_card, require_hashes
from tfkit.inference.backend import Backend, Card


def open_export(folder: Path) -> tuple[Backend, Card]:
    """Only a SavedModel makes it import TensorFlow."""
    card = read_card(folder)
    require_hashes(card or {}, folder)
    if not is_onnx(folder):
        from tfkit.export.saved_model_loading import open_saved_model

        return open_saved_model(folder, card)
    if card is None:
        raise DataError(f"{folder} lacks assets.extra/tfkit.json. {COPY_AGAIN}")
    with extras.needing("onnx", "An ONNX export"):
        from tfkit.inference.onnx.backends import open_backend

        return open_backend(folder, card), card
