import math

import jiwer
import pytest
import tensorflow as tf

from tests import digits
from tfkit.corpora.seq2seq.pair import Pair, merged
from tfkit.corpora.text import Place, read_lines
from tfkit.recipes import get_recipe
from tfkit.recipes.seq2seq import RECIPE, scoring, units
from tfkit.recipes.seq2seq.config import Seq2SeqConfig
from tfkit.recipes.seq2seq.spelling import CasedSpelling
from tfkit.runs.settings import read_stored


def records(pairs):
    return [Pair(Place("a", number), *pair) for number, pair in enumerate(pairs, 1)]


def scores(pairs, outputs):
    return scoring.evaluation(scoring.predictions(merged(records(pairs)), outputs)).scores


def vocabularies(pairs, known=None):
    train, config = records(pairs), Seq2SeqConfig(recipe="seq2seq")
    found = RECIPE.grown(known or {}, train, config)
    return RECIPE.with_lengths(found, RECIPE.lengths(train, config, found), config)


def test_a_source_counts_once_and_against_its_closest_reference():
    pairs = [("read", "R EH D"), ("a", "AH B C D"), ("read", "R IY D Z"), ("a", "AH B C D")]
    found = scores(pairs, ["R IY D Z", "ah B D"])
    assert (found["examples"], found["exact_match"]) == (2, 50)
    assert found["token_error_rate"] == pytest.approx(100 * 2 / 8)


def test_error_rates_are_jiwers_by_word_or_by_character():
    for references, outputs, rate in [
        (["a b c", "d e f g"], ["a c", "d x f g h"], jiwer.wer),
        (["1112", "Oslo"], ["112", "oslo!"], jiwer.cer),
    ]:
        found = scores(zip("xy", references, strict=True), outputs)
        assert found["token_error_rate"] == pytest.approx(100 * rate(references, outputs))


def test_bleu_leaves_tokenised_text_alone_and_splits_prose():
    tokenised = scores([("x", "a man &apos;s hat is red .")], ["a man &apos;s hat is blue ."])
    assert tokenised["bleu"] == pytest.approx(100 * math.prod([6 / 7, 4 / 6, 3 / 5, 2 / 4]) ** 0.25)
    prose = scores([("x", "The hat is very red.")], ["the hat is very red."])
    assert prose["bleu"] == pytest.approx(100 * math.prod([5 / 6, 4 / 5, 3 / 4, 2 / 3]) ** 0.25)


@pytest.mark.parametrize(
    ("file", "column", "unit"),
    [
        ("cmudict/dev.tsv.gz", 0, "characters"),
        ("cmudict/dev.tsv.gz", 1, "tokens"),
        ("multi30k/raw/val.de.gz", 0, "subwords"),
    ],
)
@pytest.mark.parametrize("count", [100, 1000])
def test_the_unit_of_real_text(shared_data, file, column, unit, count):
    texts = [line.text.split("\t")[column] for line in read_lines(shared_data / file)]
    assert units.choose_unit(texts[:: len(texts) // count]) == unit


def test_tokens_are_never_shared_and_unknown_ones_are_left_out_and_named():
    found = vocabularies((source, " ".join(target)) for source, target in digits.pairs(200))
    assert (found["units"], found["target"]) == (["tokens", "tokens"], [*"0123"])
    spelling, texts = CasedSpelling(found), tf.constant(["ONE\u00a0 ten two", "x y", ""])
    decoded = spelling.source.decode(spelling.sources(texts).to_tensor())
    assert decoded.numpy().tolist() == [b"one two", b"", b""]
    assert spelling.unknown(texts).numpy().tolist() == [[b"ten", b""], [b"x", b"y"], [b"", b""]]


def test_the_limit_on_length_has_room_for_every_pair_and_ids_stay_as_a_run_goes_on():
    first = vocabularies([("Ab", "ba"), ("W", "double-u" * 4), *[("abc" * 9, "c")] * 9])
    later = vocabularies([("é", "A")], first)
    assert "source" not in first
    assert later["target"] == [*first["target"], "é"]
    for slope, intercept in (first["length_limit"], later["length_limit"]):
        assert 2 * slope + intercept > 32


@pytest.mark.parametrize(
    ("given", "rows"), [("auto", [32, 64, 128]), (100, [100] * 3), (None, [None] * 3)]
)
def test_a_batch_grows_with_the_corpus_unless_its_size_is_given(given, rows):
    data = Seq2SeqConfig(recipe="seq2seq", data={"batch_size": given}).data
    assert [data.most_rows(count) for count in (9999, 10_000, 20_000)] == rows


def test_a_run_that_stored_no_rule_for_its_buckets_keeps_both_lengths(tmp_path):
    (tmp_path / "config.yaml").write_text("recipe: seq2seq\n")
    stored = Seq2SeqConfig(**read_stored(tmp_path / "config.yaml", Seq2SeqConfig))
    assert not stored.data.buckets_by_source()
    assert Seq2SeqConfig(recipe="seq2seq").data.buckets_by_source()


def test_a_rule_for_buckets_beside_boundaries_is_said_to_do_nothing(caplog):
    config = Seq2SeqConfig(recipe="seq2seq", data={"bucket_by": "both", "boundaries": [[5, 5]]})
    get_recipe("seq2seq").check(config)
    assert caplog.messages == ["data.bucket_by does nothing with data.boundaries. Leave it out."]
