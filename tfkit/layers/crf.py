"""The CRF head."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfkit import tags as schemes
from tfkit.layers.head import Head, RowLosses, with_loss
from tfkit.ops import faults
from tfkit.ops.crf import crf_decode, crf_log_likelihood, first_and_last, previous_tags
from tfkit.ops.crf_partial import crf_partial_log_likelihood
from tfkit.ops.crf_posterior import crf_marginals, crf_span_probabilities
from tfkit.ops.crf_ranking import crf_n_best
from tfkit.ops.kernels import as_mask


@keras.saving.register_keras_serializable("tfkit")
class CRF(Head):
    """Projects features [B, T, D] to tag scores and outputs the best tags [B, T], as int32.

    As an output of a `tfkit.Model` it needs no loss argument: it trains on the mean negative
    log-likelihood of a sequence. Masked steps output 0, and their gold tags are never read.
    Targets are tag ids [B, T] or, where labels are partial, the allowed tags as flags [B, T, K].

    Args:
        num_tags: The number of tags. It may be left out when `tags` is given.
        tags: The tags' names in order of id, such as ["O", "B-PER", "I-PER"].
        constraints: "BIO" or "BIOES" forbids the sequences that the scheme does not allow, in
            training and in prediction. "auto" takes the scheme from `tags` if any marks a span.
            None allows all.
    """

    def __init__(
        self,
        num_tags: int | None = None,
        *,
        tags: Sequence[str] | None = None,
        constraints: str | None = "auto",
        **kwargs: Any,
    ) -> None:
        names = tuple(tags or ())
        num_tags = len(names) if num_tags is None else num_tags
        if num_tags < 1:
            raise ValueError(f"Expected num_tags of at least 1, or tags; got num_tags={num_tags}.")
        if names and not num_tags == len(names) == len(set(names)):
            raise ValueError(f"Expected {num_tags} distinct names in tags, got {list(names)}.")
        if constraints == "auto":
            has_spans = any(name.startswith(("B-", "I-", "E-", "S-")) for name in names)
            constraints = schemes.scheme_of(names) if has_spans else None
        if constraints is not None:
            if not names:
                raise ValueError(f"constraints={constraints!r} needs the names: pass tags=[...].")
            schemes.check_names(names, constraints)
        super().__init__(num_tags, **kwargs)
        self.num_tags = num_tags
        self.tags = names or None
        self.constraints = constraints

    def build(self, features_shape: Any) -> None:
        super().build(features_shape)
        self.transitions, self.start, self.end = (
            self.add_weight([self.num_tags] * rank, "zeros", name=name, autocast=False)
            for name, rank in [("transitions", 2), ("start", 1), ("end", 1)]
        )

    def call(self, features: tf.Tensor, mask: Any = None) -> tf.Tensor:
        mask = as_mask(mask, features)
        emissions, scores = self._emissions(features, mask), self._scores()
        best, _ = crf_decode(emissions, mask=mask, **scores)

        def loss(tags: tf.Tensor) -> RowLosses:
            likelihood = self._likelihood(emissions, tags, mask, scores)
            return RowLosses(-likelihood, tf.reduce_any(mask, axis=1))

        return with_loss(best, loss)

    def log_likelihood(self, features: Any, tags: Any, *, mask: Any = None) -> tf.Tensor:
        """log p(tags) for each row [B], for tag ids [B, T] or allowed tags [B, T, K]."""
        features, mask = self._prepared(features, mask)
        return self._likelihood(self._emissions(features, mask), tags, mask, self._scores())

    def marginals(self, features: Any, *, mask: Any = None) -> tf.Tensor:
        """The probability of each tag at each step [B, T, K], with zeros at masked steps."""
        return crf_marginals(**self._arguments(features, mask))

    def confidence(self, features: Any, *, mask: Any = None) -> tf.Tensor:
        """At each step [B, T], the probability of the best path's span there: label and both ends.

        At an O, or without constraints, it is that of the step's tag. Masked steps are 0.
        """
        arguments = self._arguments(features, mask)
        continues = np.zeros(self.num_tags, bool)
        if self.tags and self.constraints:
            continues = np.array([name.startswith(("I-", "E-")) for name in self.tags])
        best, _ = crf_decode(**arguments)
        return crf_span_probabilities(tags=best, continues=continues, **arguments)

    def n_best(self, features: Any, n: int, *, mask: Any = None) -> tuple[tf.Tensor, tf.Tensor]:
        """The `n` best paths [B, n, T] and their log probabilities [B, n], -inf if they run out."""
        arguments = self._arguments(features, mask)
        paths, scores = crf_n_best(n=n, **arguments)
        # A difference of two large scores in float32 would have lost the probability.
        arguments |= {name: tf.repeat(arguments[name], n, axis=0) for name in ("emissions", "mask")}
        logs = crf_log_likelihood(tags=tf.reshape(paths, tf.shape(arguments["mask"])), **arguments)
        return paths, tf.where(scores == -np.inf, scores, tf.reshape(logs, tf.shape(scores)))

    def _arguments(self, features: Any, mask: Any) -> dict[str, tf.Tensor]:
        """What every op takes."""
        features, mask = self._prepared(features, mask)
        return {"emissions": self._emissions(features, mask), "mask": mask, **self._scores()}

    def _emissions(self, features: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        # NaN in padding would otherwise reach the kernel's gradient.
        return self._project(tf.where(mask[..., None], features, tf.zeros((), features.dtype)))

    def _allowed(self) -> np.ndarray:
        """[K + 1, K + 1]: which tag may follow which. The last index is a sequence's edge."""
        assert self.tags is not None
        assert self.constraints is not None
        names = [*self.tags, schemes.OUTSIDE]
        return np.array(
            [[schemes.may_follow(a, b, self.constraints) for b in names] for a in names]
        )

    def _scores(self) -> dict[str, tf.Tensor]:
        scores = {"transitions": self.transitions, "start": self.start, "end": self.end}
        if self.constraints is None:
            return {name: tf.convert_to_tensor(weight) for name, weight in scores.items()}
        allowed = self._allowed()
        parts = [allowed[:-1, :-1], allowed[-1, :-1], allowed[:-1, -1]]
        return {
            name: tf.where(part, weight, -np.inf)
            for (name, weight), part in zip(scores.items(), parts, strict=True)
        }

    def _likelihood(
        self, emissions: tf.Tensor, tags: Any, mask: tf.Tensor, scores: dict[str, tf.Tensor]
    ) -> tf.Tensor:
        tags = tf.convert_to_tensor(tags)
        if tags.shape.rank == 3:
            return self._partial_likelihood(emissions, tags, mask, scores)
        likelihood = crf_log_likelihood(emissions, tags, mask=mask, **scores)
        if self.constraints is None:
            return likelihood
        with tf.control_dependencies(self._refuse_forbidden(tf.cast(tags, tf.int32), mask)):
            return tf.identity(likelihood)

    def _partial_likelihood(
        self, emissions: tf.Tensor, allowed: Any, mask: tf.Tensor, scores: dict[str, tf.Tensor]
    ) -> tf.Tensor:
        likelihood = crf_partial_log_likelihood(emissions, allowed, mask=mask, **scores)
        empty = mask & ~tf.reduce_any(tf.cast(allowed, tf.bool), axis=2)
        steps = tf.broadcast_to(tf.range(tf.shape(mask)[1]), tf.shape(mask))
        message = faults.Message(
            "No tag is allowed at step {} of a row. Allow every tag where the label is unknown."
        )
        checks = faults.refuse(empty, message, steps)
        if self.constraints is not None:
            message = faults.Message(
                f"{self.constraints} forbids every path through a row's allowed tags. Correct "
                "them, or build the CRF with constraints=None."
            )
            checks += faults.refuse(likelihood == -np.inf, message)
        with tf.control_dependencies(checks):
            return tf.identity(likelihood)

    def _refuse_forbidden(self, tags: tf.Tensor, mask: tf.Tensor) -> list[tf.Operation]:
        edge = self.num_tags
        mask &= (tags >= 0) & (tags < edge)  # The op reports the others.
        tags = tf.where(mask, tags, 0)
        previous = previous_tags(tags, mask) % (edge + 1)
        sources = tf.stack([previous, tags], axis=2)
        targets = tf.stack([tags, tf.fill(tf.shape(tags), edge + 1)], axis=2)
        checked = tf.stack([mask, first_and_last(mask)[1]], axis=2)
        moves = tf.stack([sources, tf.minimum(targets, edge)], axis=3)
        message = faults.Message(
            f"The gold tags go from {{}} to {{}}, which {self.constraints} forbids. Convert the "
            f"tags to {self.constraints}, or build the CRF with constraints=None.",
            (*(self.tags or ()), "the start", "the end"),
        )
        forbidden = checked & ~tf.gather_nd(self._allowed(), moves)
        return faults.refuse(forbidden, message, sources, targets)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "num_tags": self.num_tags,
            "tags": self.tags and list(self.tags),
            "constraints": self.constraints,
        }
