"""A tokenizer as a file for the library that spells as it does, with no text as a special token.

That is `tokenizers`, except for Unigram, where it departs from SentencePiece and tfkit does not.
"""

import base64
import json

from sentencepiece import sentencepiece_model_pb2

from tfkit.inference.onnx import ONNX_SENTENCEPIECE, ONNX_TOKENIZER
from tfkit.pretrained.text.tokenizer_files import Spec, character_map_of, kind_of, special_of


def tokenizer_file(spec: Spec) -> tuple[str, bytes]:
    """Return the file's name and its content."""
    if (kind := kind_of(spec)) == "Unigram":
        return ONNX_SENTENCEPIECE, _sentencepiece_model(spec)
    rules = {name: spec[name] for name in ("normalizer", "pre_tokenizer")}
    plain = {"version": "1.0", "added_tokens": [], **rules, "model": spec["model"] | {"type": kind}}
    return ONNX_TOKENIZER, json.dumps(plain, ensure_ascii=False).encode()


def _sentencepiece_model(spec: Spec) -> bytes:
    model, special = sentencepiece_model_pb2.ModelProto(), special_of(spec)
    model.normalizer_spec.precompiled_charsmap = base64.b64decode(character_map_of(spec))
    for piece, score in spec["model"]["vocab"]:
        model.pieces.add(piece=piece, score=score, type="CONTROL" if piece in special else "NORMAL")
    model.pieces[spec["model"]["unk_id"]].type = model.SentencePiece.UNKNOWN
    return bytes(model.SerializeToString())
