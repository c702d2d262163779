import math

import numpy as np
import pytest
import tensorflow as tf

from tests.support import randomise
from tfkit.features.spellers import END_ID
from tfkit.ops.kernels import portable
from tfkit.recipes.chatbot import scoring
from tfkit.recipes.chatbot.config import ChatConfig
from tfkit.recipes.chatbot.task import ChatTask


@pytest.mark.parametrize("floor", [0, 1e-3, 0.1])
def test_the_anti_language_model_has_a_floor(floor):
    def likelihoods(prompt, replies):
        inputs = {"prompt": tf.constant([prompt] * len(replies)), "reply": tf.constant(replies)}
        return task.model(inputs).numpy()

    decoding = {"anti_lm_weight": 2, "anti_lm_steps": 1, "anti_lm_floor": floor, "max_length": 1}
    sizes = {"embedding_size": 6, "units": 8}
    config = ChatConfig(recipe="chatbot", model=sizes, decoding=decoding)
    task = ChatTask(config, {"subwords": [*"aAc"], "buckets": []})
    randomise(task.model, 0, 0.2)
    tokens = range(END_ID + 1, task.spelling.target.size)
    wide = config.decoding.model_copy(update={"beam_width": len(tokens), "length_reward": 0})
    with portable():
        found = task.write(tf.constant(["Aca"]), wide)
        prior = np.log(np.maximum(np.exp(likelihoods([END_ID], [[t] for t in tokens])), floor))
        scores = likelihoods(found.source_ids[0].numpy().tolist(), [[t, END_ID] for t in tokens])
    np.testing.assert_allclose(found.scores[0], np.sort(scores - 2 * prior)[::-1], atol=1e-4)


def test_the_metrics_by_hand():
    log_probs = np.log([1 / 8, 1 / 512])
    assert scoring.bits_per_char(log_probs, ["hé", "🙂🙂"]) == pytest.approx(12 / 6)
    assert scoring.by_bucket(log_probs, np.array([[2, 3], [9, 3]]), [(2, 3), (4, 4)]) == {
        "(2, 3)": {"pairs": 1, "perplexity": pytest.approx(2)},
        "(4, 4)": {"pairs": 0, "perplexity": None},
        "longer": {"pairs": 1, "perplexity": pytest.approx(8)},
    }
    scores = scoring.score_replies(["i do not know you."] * 2, ["I do not know.", "I do not know."])
    precisions = [5 / 5, 3 / 4, 2 / 3, 1 / 2]
    bleu = 100 * math.exp(1 - 6 / 5) * math.prod(precisions) ** 0.25
    assert scores == pytest.approx({"bleu": bleu, "distinct_1": 0.5, "distinct_2": 0.5})
