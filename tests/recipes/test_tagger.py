import itertools

import numpy as np
import pytest
import tensorflow as tf
from seqscore.encoding import get_encoding

import tfkit
from tests.support import normal, randomise
from tfkit.corpora.tagged import read_sentences
from tfkit.corpora.tagged.sentence import Sentence
from tfkit.corpora.text import Place
from tfkit.errors import DataError
from tfkit.recipes.tagger import tag_set, words
from tfkit.recipes.tagger.config import TaggerModel
from tfkit.tags import span_tags, spans_to_tags, tags_to_spans
from tfkit.tasks.tagging.scores import accuracy, span_scores


def sentence(tags, text=None):
    tags = tuple(tags.split())
    spans = tuple(tags_to_spans(tags)) if "-" in "".join(tags) else None
    return Sentence(Place("a", 1), "a", tuple(text.split()) if text else tags, tags, spans)


@pytest.mark.parametrize(
    ("name", "counts", "f1"),
    [
        ("uh_ritual", (355, 617, 1079), 41.86),
        ("spinningbytes.txt", (388, 824, 1079), 40.78),
        ("sjtu_adapt.txt", (365, 727, 1079), 40.42),
    ],
)
def test_the_scores_of_the_wnut17_submissions(shared_data, name, counts, f1):
    gold, predicted = (
        [record.tags for record in read_sentences(shared_data / "wnut17" / file)]
        for file in ("emerging.test.annotated.gz", f"submissions/{name}.gz")
    )
    overall, by_label = span_scores(gold, predicted)
    assert round(overall["f1"], 2) == f1
    kinds = ("correct", "predicted", "gold")
    assert tuple(sum(row[kind] for row in by_label.values()) for kind in kinds) == counts


def test_spans_are_seqscores_after_conllevals_repair():
    bio, bioes = get_encoding("BIO"), get_encoding("BIOES")
    for tags in itertools.product(span_tags("AB"), repeat=4):
        mentions = bio.decode_labels(bio.repair_labels(tags, "conlleval"))
        spans = tags_to_spans(tags)
        assert spans == [(m.type, m.span.start, m.span.end) for m in mentions]
        as_bioes = spans_to_tags(spans, 4, "BIOES")
        assert (bioes.decode_labels(as_bioes), tags_to_spans(as_bioes)) == (mentions, spans)


def test_accuracy_is_over_words_and_not_sentences():
    overall, by_tag = accuracy([["N", "V", "N"], ["V"]], [["N", "V", "N"], ["N"]])
    assert overall == {"accuracy": 75, "f1": 75}
    assert (by_tag["V"]["precision"], by_tag["V"]["recall"]) == (100, 50)


@pytest.mark.parametrize(
    ("written", "learnt", "gold"),
    [
        ("I-A I-A B-A", "O B-A I-A", "B-A I-A B-A"),
        ("B-A E-A O", "O B-A I-A E-A S-A", "B-A E-A O"),
        ("V N V", "N V", "V N V"),
    ],
    ids=["IOB1", "BIOES", "plain"],
)
def test_the_tag_set_follows_train(written, learnt, gold):
    vocabularies = tag_set.build_vocabularies([sentence(written)])
    assert vocabularies["tags"] == learnt.split()
    assert tag_set.gold_tags(sentence(written), tag_set.scheme_in(vocabularies)) == gold.split()


@pytest.mark.parametrize(("count", "message"), [(1, "nothing to learn"), (1001, "limit of 1,000")])
def test_too_few_tags_or_too_many(count, message):
    with pytest.raises(DataError, match=message):
        tag_set.build_vocabularies([sentence(f"T{i}") for i in range(count)])


def test_characters_keep_a_words_ends_and_are_alike_in_training_and_serving():
    config, train = TaggerModel(min_count=1), [sentence("X X", "語é abcdefghijklmnopq")]
    vocabularies = words.build_vocabularies(train, config)
    inputs = words.WordInputs(config, vocabularies)
    served = inputs(tf.constant([[*train[0].words, "aZ", ""]]))
    names = np.array(["", "?", *vocabularies["characters"][2:]])
    spelled = ["".join(word) for word in names[served["characters"][0]]]
    assert spelled == ["語é", "abcdefgklmnopq", "a?", ""]
    (example,) = inputs.examples(train)
    np.testing.assert_equal(example, {name: ids[0, :2].numpy() for name, ids in served.items()})


def test_a_words_vector_is_its_features_and_a_convolution_over_its_characters():
    config, train = TaggerModel(min_count=1), [sentence("X X X", "the cat sat")]
    vocabularies = words.build_vocabularies(train, config)
    encoder = randomise(words.WordEncoder(config, vocabularies), scale=0.1)
    batch = tf.constant([["the", "cat", "the"], ["cat", "dog", ""]])
    ids = words.WordInputs(config, vocabularies)(batch)

    def direct():
        features = tf.reduce_sum(tf.gather(encoder.features.embeddings.value, ids["features"]), 2)
        spelling = tf.pad(ids["characters"], [[0, 0], [0, 0], [1, 1]])
        characters = tf.gather(encoder.characters.embeddings.value, spelling)
        filters = tf.reshape(encoder.filters.kernel, [1, words.WINDOW, config.character_size, -1])
        matches = tf.nn.conv2d(characters, filters, 1, "VALID")
        return tf.concat([words.EMBEDDING_SCALE * features, tf.tanh(tf.reduce_max(matches, 2))], 2)

    def with_gradients(vectors_of):
        with tf.GradientTape() as tape:
            vectors = vectors_of()
            loss = tf.reduce_sum(vectors * normal(*vectors.shape))
        return [vectors, *map(tf.convert_to_tensor, tape.gradient(loss, encoder.trainable_weights))]

    pairs = zip(with_gradients(lambda: encoder(ids)[0]), with_gradients(direct), strict=True)
    for found, expected in pairs:
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.slow
def test_a_span_bonus_trades_precision_for_recall(trained):
    text = "Anna Berg moved to New York with a cat."
    fewer, usual, more = (
        tfkit.load(trained("tagger"), {"decoding.span_bonus": bonus}).predict(text).spans
        for bonus in (-20, 0, 20)
    )
    assert len(fewer) < len(usual) < len(more)
