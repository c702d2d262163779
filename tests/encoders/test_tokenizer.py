"""Subwords against the `tokenizers` library, and their windows."""

import base64
import functools
import gzip
import io
import json
import string

import numpy as np
import pytest
import sentencepiece
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st
from sentencepiece import sentencepiece_model_pb2

from tests.encoders import hub
from tfkit.corpora.tagged import read_sentences
from tfkit.errors import DataError, UsageError
from tfkit.inference.onnx.subwords import Subwords
from tfkit.inference.slots import CONTEXT, FIRST_WORD, PADDING
from tfkit.pretrained.text.byte_pairs import alphabet
from tfkit.pretrained.text.tokenizer import Tokenizer

WINDOW = 18


def word_pieces(lowercase):
    letters = [*string.ascii_letters, *"ëé北.'#[]ᄒ"]
    pieces = ["[UNK]", "[CLS]", "[SEP]", "ab", "abc", "##bc", "##ca", "zoe", *letters]
    vocabulary = [*pieces, *(f"##{letter}" for letter in letters)]
    model = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    model |= {"max_input_chars_per_word": 100, "vocab": {x: i for i, x in enumerate(vocabulary)}}
    normalizer = {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True}
    return {
        "normalizer": normalizer | {"lowercase": lowercase, "strip_accents": None},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": model,
    }


def byte_pairs():
    merges = ["b c", "a b", "a a", "Ġ a", "a bc", "' s", "Ġ Ġ", "Ã «", "aa a", "a 1", "Ġ '"]
    vocabulary = ["<s>", "</s>", *alphabet(), *(pair.replace(" ", "") for pair in merges)]
    flags = {"add_prefix_space": False, "trim_offsets": True}
    marks = {"cls": ["<s>", 0], "sep": ["</s>", 1]}
    return {
        "normalizer": None,
        "pre_tokenizer": {"type": "ByteLevel", **flags},
        "post_processor": {"type": "RobertaProcessing", **marks, **flags},
        "model": {
            "type": "BPE",
            "vocab": {x: i for i, x in enumerate(vocabulary)},
            "merges": merges,
        },
    }


@functools.cache
def sentence_piece():
    """A small model that SentencePiece itself learns, with XLM-RoBERTa's normalisation."""
    text = ["abc aab Zoë cab 北京 a1 abs's fin 한국어", "a bc ca Zoe é ab. bca aa"] * 9
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(text),
        model_writer=(model := io.BytesIO()),
        vocab_size=40,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    return model.getvalue()


def unigram():
    model = sentencepiece_model_pb2.ModelProto.FromString(sentence_piece())
    rules = base64.b64encode(model.normalizer_spec.precompiled_charsmap).decode()
    return {
        "added_tokens": [{"content": x, "special": True} for x in ("<unk>", "<s>", "</s>")],
        "normalizer": {"type": "Precompiled", "precompiled_charsmap": rules},
        "pre_tokenizer": {"type": "Metaspace", "replacement": "\u2581"},
        "model": {"unk_id": 0, "vocab": [[x.piece, x.score] for x in model.pieces]},
    }


def written(folder, spec):
    (path := folder / "tokenizer.json").write_text(
        json.dumps({"version": "1.0", "added_tokens": [], **spec})
    )
    return path


@pytest.fixture(
    scope="module",
    params=[word_pieces(True), word_pieces(False), byte_pairs()],
    ids=["uncased", "cased", "bytes"],
)
def small(request, tmp_path_factory):
    path = written(tmp_path_factory.mktemp("tokenizer"), request.param)
    tokenizer = Tokenizer(path, WINDOW)
    traced = tf.function(tokenizer, [tf.TensorSpec([None, None], tf.string)], autograph=False)
    return tokenizer, traced, hub.Oracle(path)


@given(st.lists(st.text("aabcsAZoe1ëé北한.' \t\u200b\u0308\u00a0🙂", max_size=9), max_size=30))
@example(hub.ODD_WORDS)
@example([""])
def test_subwords_are_the_librarys(small, words):
    tokenizer, _, oracle = small
    found = tokenizer.subwords(tf.constant(words, tf.string)).to_list()
    assert dict(zip(words, found, strict=True)) == {x: oracle.of_word(x) for x in words}


@given(st.lists(st.lists(st.sampled_from(["", "a", "xyz", "\u200b", "q" * 40])), min_size=1))
@example([[]])
@example([["a"] * count for count in (15, 16, 17, 28, 29, 100)])
def test_each_subword_counts_once_for_its_word_and_away_from_a_cut(small, rows):
    _, traced, oracle = small
    all_ids, all_slots = (x.numpy() for x in traced(tf.constant(hub.padded(rows), tf.string)))
    for words, ids, slots in zip(rows, all_ids, all_slots, strict=True):
        counted = slots >= FIRST_WORD
        expected = [(t, x) for t, word in enumerate(words) for x in oracle.of_word(word)]
        assert list(zip(slots[counted] - FIRST_WORD, ids[counted], strict=True)) == expected

        length = np.sum(slots != PADDING)
        opening, *whole, closing = oracle.of_sentence(words)
        assert (length <= WINDOW) == (len(whole) + 2 <= WINDOW)
        for number, start in enumerate(range(0, length, WINDOW)):
            stop = min(start + WINDOW, length)
            assert ids[start:stop].tolist() == [opening, *whole[12 * number :][:16], closing]
            assert start == 0 or set(slots[start : start + 3]) == {CONTEXT}
            assert stop == length or set(slots[stop - 3 : stop]) == {CONTEXT}


@pytest.fixture(scope="module")
def unigram_subwords(tmp_path_factory):
    tokenizer = Tokenizer(written(tmp_path_factory.mktemp("unigram"), unigram()), WINDOW)
    return tf.function(tokenizer.subwords, [tf.TensorSpec([None], tf.string)], autograph=False)


@given(st.lists(st.text("aabcsZoe1ëé北京한ﬁ.' \t\u200b\u0308\u00a0🙂") | st.text(), max_size=30))
@example(hub.ODD_WORDS)
@example(["", "\u1112\u1161\u11ab", "\uff76\uff9e", "\ufdfa", "a\u2581b", "\u2581", "a\x85b"])
@example([])
def test_unigram_is_sentencepieces(unigram_subwords, words):
    oracle = sentencepiece.SentencePieceProcessor(model_proto=sentence_piece())
    found = unigram_subwords(tf.constant(words, tf.string)).to_list()
    assert dict(zip(words, found, strict=True)) == {x: oracle.encode(x) for x in words}


def for_onnx(tokenizer, folder):
    content, rules = tokenizer.portable()
    (folder := folder / "export").mkdir()
    (folder / rules["file"]).write_bytes(content)
    return Subwords(folder, **rules)


@pytest.fixture(
    scope="module",
    params=[lambda: word_pieces(True), byte_pairs, unigram],
    ids=["pieces", "bytes", "unigram"],
)
def trained_and_exported(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    tokenizer = Tokenizer(written(folder, request.param()), WINDOW)
    traced = tf.function(tokenizer, [tf.TensorSpec([None, None], tf.string)], autograph=False)
    return traced, for_onnx(tokenizer, folder)


@given(st.lists(st.text("aabcsAZoe1ëé北한.'\u200b\u0308🙂", min_size=1), min_size=1, max_size=30))
@example([*hub.ODD_WORDS, "\u1112\u1161\u11ab", "\uff76\uff9e"])
@example(["<s>", "\u200b"])
def test_an_onnx_export_has_the_subwords_and_windows_of_training(trained_and_exported, words):
    traced, exported = trained_and_exported
    ids, slots = (x.numpy()[0] for x in traced(tf.constant([words])))
    found = exported(np.array([words], object))
    assert found["slots"].ravel().tolist() == slots.tolist()
    assert found["subwords"].ravel().tolist() == ids.tolist()


def as_vocabulary(folder, settings):
    (path := folder / "vocab.txt").write_text("\n".join(word_pieces(True)["model"]["vocab"]) + "\n")
    if settings is not None:
        (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return path


@pytest.mark.parametrize("lowercase", [True, False])
def test_a_vocabulary_alone_spells_as_its_tokenizer_would(tmp_path, lowercase):
    tokenizer = Tokenizer(as_vocabulary(tmp_path, {"do_lower_case": lowercase}), WINDOW)
    oracle = hub.Oracle(written(tmp_path, word_pieces(lowercase)))
    found = tokenizer.subwords(tf.constant(hub.ODD_WORDS)).to_list()
    assert found == [oracle.of_word(word) for word in hub.ODD_WORDS]
    assert found == list(map(for_onnx(tokenizer, tmp_path).of_word, hub.ODD_WORDS))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (None, "says whether to lower-case"),
        ({"tokenizer_class": "BertJapaneseTokenizer"}, "has tokenizer_class="),
        ({"unk_token": "<unk>"}, "has unk_token="),
        ({"do_basic_tokenize": False}, "has do_basic_tokenize=False"),
    ],
)
def test_a_vocabulary_whose_rules_are_unknown_is_refused(tmp_path, settings, message):
    with pytest.raises(UsageError, match=message):
        Tokenizer(as_vocabulary(tmp_path, settings), WINDOW)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"pre_tokenizer": {"type": "Metaspace"}}, UsageError, "neither BERT's WordPiece nor"),
        ({"added_tokens": [{"content": "covid", "special": False}]}, UsageError, "such as 'covid'"),
        ({"model": {}}, DataError, "is not a whole tokenizer"),
    ],
)
def test_rules_that_would_not_be_followed_are_refused(tmp_path, change, error, message):
    with pytest.raises(error, match=message):
        Tokenizer(written(tmp_path, word_pieces(True) | change), WINDOW)


@pytest.mark.encoders
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in hub.TINY.values() else pytest.mark.large)
        for name in [hub.SMALLEST, *hub.LARGE]
    ],
)
def test_real_tokenizers_on_wnut17_accents_emoji_and_chinese(shared_data, name, tmp_path):
    files = ["wnut17train.conll.gz", "emerging.dev.conll.gz", "emerging.test.annotated.gz"]
    records = (x for file in files for x in read_sentences(shared_data / "wnut17" / file))
    words = sorted({*hub.ODD_WORDS, *(word for record in records for word in record.words)})
    path = hub.download(name, "tokenizer.json")
    tokenizer, oracle = Tokenizer(path, 512), hub.Oracle(path)
    found = tokenizer.subwords(tf.constant(words)).to_list()
    exported = map(for_onnx(tokenizer, tmp_path).of_word, words)
    others = [(a, b) for a, b in zip(exported, found, strict=True) if a != b]
    # The same pieces in another order are a tie, which SentencePiece's float32 may break otherwise.
    assert all(sorted(a) == sorted(b) for a, b in others)
    assert len(others) <= 20 * ("xlm" in name or "multilingual-Mini" in name)
    assert len(words) > 20_000
    unlike = {x: ids for x, ids in zip(words, found, strict=True) if ids != oracle.of_word(x)}
    model = json.loads(path.read_bytes())["model"]
    if "unk_id" in model:  # The library's Unigram takes these for the marks, and ours for text.
        for mark in ("</s>", "<mask>"):
            pieces = [model["vocab"][number][0] for number in unlike.pop(mark)]
            assert "".join(pieces) == f"\u2581{mark}"
            assert mark not in pieces
    assert unlike == {}


@pytest.mark.encoders
@pytest.mark.large
def test_xlm_roberta_spells_as_the_sentencepiece_model_that_it_was_trained_with(shared_data):
    """That holds too where the `tokenizers` library departs from it, as for Hangul in parts."""
    name = hub.TINY["xlm-roberta"]
    text = gzip.decompress((shared_data / "uner-danish/da_ddt-ud-train.iob2.gz").read_bytes())
    words = [*sorted(set(text.decode().split())), "\u1112\u1161\u11ab", "\uff76\uff9e", "</s>"]
    model = hub.download(name, "sentencepiece.bpe.model").read_bytes()
    expected = sentencepiece.SentencePieceProcessor(model_proto=model).encode(words)
    found = Tokenizer(hub.download(name, "tokenizer.json"), 512).subwords(tf.constant(words))
    assert len(words) > 20_000
    # XLM-RoBERTa's ids are one higher, and its unknown piece is 3.
    assert found.to_list() == [[x + 1 if x else 3 for x in ids] for ids in expected]
