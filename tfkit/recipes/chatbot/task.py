"""The chatbot with its subwords: how it is trained, scored and served."""

import dataclasses
import functools
import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import tensorflow as tf

from tfkit.corpora.chat.pair import Pair
from tfkit.export.serving import Serving, trace
from tfkit.inference.backend import Card
from tfkit.inference.generation.predictor import Request
from tfkit.inference.generation.results import ChatResult
from tfkit.ops.generation import Step
from tfkit.pipelines.bucketing import bucket
from tfkit.recipes.chatbot import scoring
from tfkit.recipes.chatbot.anti_lm import no_prompts, penalised
from tfkit.recipes.chatbot.config import PRETRAINED, ChatConfig, ChatDecoding
from tfkit.recipes.chatbot.pretrained import Gpt2Network, Gpt2Spelling
from tfkit.recipes.chatbot.spelling import pretrained_files, spelling_of
from tfkit.store.tf_data import without_autotune
from tfkit.tasks.generation.examples import Texts
from tfkit.tasks.generation.task import GenerationTask, Outputs, Written
from tfkit.tasks.pinning import checked_digests, copies_of
from tfkit.tasks.recipe import Evaluation, StoredRun, TrainingData, Vocabularies

_log = logging.getLogger(__name__)
_EVALUATION_TOKENS = 4000


class ChatTask(GenerationTask):
    sides = "prompt", "reply"
    decoding: ChatDecoding

    def __init__(self, config: ChatConfig, vocabularies: Vocabularies) -> None:
        self._config, self._files, pretrained = config, pretrained_files(config), None
        if self._files:
            checked_digests(self._files, vocabularies[PRETRAINED])
        spelling = spelling_of(config, vocabularies)
        if self._files and isinstance(spelling, Gpt2Spelling):
            pretrained = Gpt2Network(config.model, self._files, spelling.target)
        super().__init__(config, spelling, vocabularies["buckets"], pretrained)
        self._writes_replies = False  # That is too slow to do after every epoch.

    def files(self) -> Mapping[str, Path]:
        return copies_of(self._files, PRETRAINED) if self._files else {}

    def prepare_decoding(self, run: StoredRun) -> None:
        self._writes_replies = True

    def texts_of(self, record: Pair) -> Texts:
        return record.prompt(self._config.data.context), record.reply

    def training_data(self, records: Sequence[Pair]) -> TrainingData:
        def batch(fields: dict[str, tf.Tensor], seed: tf.Tensor) -> Any:
            """Replies with no prompt teach the language model that anti-LM decoding subtracts."""
            prompt, reply = fields["prompt"], fields["reply"]
            chance = tf.random.stateless_uniform([tf.shape(prompt)[0], 1], seed)
            is_hidden = chance < self._config.model.prompt_dropout
            return {
                "prompt": tf.where(is_hidden, no_prompts(prompt), prompt),
                "reply": reply,
            }, reply

        adapt = self.model.adapt if isinstance(self.model, Gpt2Network) else None
        return dataclasses.replace(super().training_data(records), batch=batch, adapt=adapt)

    def max_length(self, ids: tf.Tensor) -> int:
        return self.decoding.max_length

    def generator(self, ids: tf.Tensor) -> tuple[Step, Any]:
        if self.decoding.method == "beam" and self.decoding.anti_lm_weight:
            return penalised(self.model, ids, self.decoding)
        return super().generator(ids)

    def outputs(self, text: tf.Tensor, written: Written) -> Outputs:
        best = {"reply": written.texts[:, 0], "reply_ids": written.ids[:, 0]}
        every = {"replies": written.texts, "scores": written.scores}
        return best | every | {"prompt_ids": written.source_ids}

    def card(self) -> Card:
        return {
            "predictor": "chat",
            "remark": f"It replies by {self.decoding.describe()}.",
            "context": self._config.data.context,
            "is_pretrained": bool(self._files),
        }

    def serving(self) -> Serving:
        """Programs also know `serving_default` by the name `predict`."""
        serving = super().serving()
        return dataclasses.replace(serving, predict=serving.function)

    def evaluation_batches(self, records: list[Pair], context: int = 1) -> tf.data.Dataset:
        """Of examples whose target is their position."""
        prompts, replies = self.spelling.encode([(x.prompt(context), x.reply) for x in records])

        def load(position: tf.Tensor, *edges: tf.Tensor) -> Any:
            prompt, reply = prompts.values[edges[0] : edges[1]], replies.values[edges[2] : edges[3]]
            return {"prompt": prompt, "reply": reply}, position

        def length(inputs: dict[str, tf.Tensor], _: Any) -> tuple[tf.Tensor, ...]:
            return tuple(tf.shape(inputs[side])[-1] for side in self.sides)

        edges = [x for side in (prompts, replies) for x in (side.row_starts(), side.row_limits())]
        rows = tf.data.Dataset.from_tensor_slices((tf.range(len(records)), *edges)).map(load)
        return without_autotune(bucket(rows, length, max_tokens=_EVALUATION_TOKENS).cache())

    def score(self, records: list[Pair], batches: tf.data.Dataset) -> Evaluation:
        references = [record.reply for record in records]
        log_probs, lengths = self._likelihoods(batches, len(records))
        metrics = {
            "examples": len(records),
            "bits_per_char": scoring.bits_per_char(log_probs, references),
            "perplexity": scoring.perplexity(log_probs, lengths[:, 1]),
        }
        if (context := self._config.data.context) > 1:
            informed, _ = self._likelihoods(self.evaluation_batches(records, context), len(records))
            metrics["bits_per_char_in_context"] = scoring.bits_per_char(informed, references)
        predictions: list[dict[str, Any]] = [
            {
                "source": str(record.place),
                "prompt": record.prompt(context),
                "reference": record.reply,
                "bits": round(-log_prob / math.log(2), 6),
            }
            for record, log_prob in zip(records, log_probs.tolist(), strict=True)
        ]
        if self._writes_replies:
            metrics |= self._replied_to(predictions)
        table = scoring.by_bucket(log_probs, lengths, self.buckets)
        return Evaluation(metrics, table, predictions, heading="bucket")

    def _replied_to(self, predictions: list[dict[str, Any]]) -> dict[str, float]:
        """Add the model's own reply to those predictions that get one, and score the replies."""
        count = min(self.decoding.scored_replies or len(predictions), len(predictions))
        chosen = [predictions[i * len(predictions) // count] for i in range(count)]
        if count < len(predictions):
            _log.info("Replying to %d of the prompts, as decoding.scored_replies says.", count)
        replies = self.predictor.answer([Request(x["source"], x["prompt"]) for x in chosen])
        for prediction, reply in zip(chosen, replies, strict=True):
            prediction["reply"] = cast(ChatResult, reply).text
        return scoring.score_replies(*([x[key] for x in chosen] for key in ("reference", "reply")))

    @functools.cached_property
    def _log_probs(self) -> Any:
        def log_probs(prompt: tf.Tensor, reply: tf.Tensor) -> dict[str, tf.Tensor]:
            return {"log_probs": self.model({"prompt": prompt, "reply": reply})}

        return trace(log_probs, [tf.TensorSpec([None, None], tf.int32)] * 2)

    def _likelihoods(self, batches: tf.data.Dataset, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each reply's log probability [N], and the subwords of its prompt and of itself [N, 2]."""
        log_probs, lengths = np.zeros(count), np.zeros((count, 2), np.int64)
        for inputs, positions in batches.as_numpy_iterator():
            sides = inputs["prompt"], inputs["reply"]
            log_probs[positions] = self._log_probs(*map(tf.constant, sides))["log_probs"]
            lengths[positions] = np.stack([np.count_nonzero(x, axis=1) for x in sides], axis=1)
        return log_probs, lengths
