"""The CRF output layer."""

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
    """A linear-chain CRF output layer, which predicts the best tags and brings its own loss.

    Call it on features [B, T, D], which it projects to tag scores. As an output of a `tfkit.Model`
    it needs no loss argument: it trains on the mean negative log-likelihood of a sequence. Targets
    are tag ids, [B, T], or for partial labels the allowed tags as flags, [B, T, K]. The targets of
    masked steps are never read. A call may be given a `bonus`, [K], which is added to each tag's
    score in decoding and not in the loss.

    Args:
        num_tags: The number of tags. It may be left out when `tags` is given.
        tags: The tags' names in order of id, such as `["O", "B-PER", "I-PER"]`.
        constraints: "BIO" or "BIOES" forbids the sequences that the scheme does not allow, in
            training and in prediction. "auto" takes the scheme from `tags` if any marks a span.
            None allows all.
        **kwargs: `kernel_initializer`, and the arguments of `keras.layers.Layer`.

    Returns:
        A call returns the best tag ids, as int32 [B, T] with 0 at masked steps.

    References:
        Lample et al. (2016), "Neural Architectures for Named Entity Recognition".

    Example:
        ```python
        import keras
        import numpy as np
        import tfkit

        ids = keras.Input((None,), dtype="int32")
        features = tfkit.layers.Embedding(10, 4, mask_zero=True)(ids)
        model = tfkit.Model(ids, tfkit.layers.CRF(tags=["O", "B-PER", "I-PER"])(features))
        model.compile("adam")
        model.fit(np.array([[5, 7, 0]]), np.array([[1, 2, 0]]), verbose=0)
        ```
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

    def call(self, features: tf.Tensor, mask: Any = None, bonus: Any = None) -> tf.Tensor:
        mask = as_mask(mask, features)
        emissions, scores = self._emissions(features, mask), constrained_scores(self)
        favoured = emissions if bonus is None else emissions + tf.cast(bonus, emissions.dtype)
        best, _ = crf_decode(favoured, mask=mask, **scores)

        def loss(tags: tf.Tensor) -> RowLosses:
            likelihood = self._likelihood(emissions, tags, mask, scores)
            return RowLosses(-likelihood, tf.reduce_any(mask, axis=1))

        return with_loss(best, loss, self)

    def log_likelihood(self, features: Any, tags: Any, *, mask: Any = None) -> tf.Tensor:
        """Compute the log-likelihood of gold tags, for a training loop of your own.

        Args:
            features: The layer's input, [B, T, D], as a tensor and not a `keras.Input`.
            tags: Tag ids, [B, T], or the allowed tags as flags, [B, T, K].
            mask: True for real steps, [B, T]. By default, the input's Keras mask applies.

        Returns:
            Each row's log-likelihood, [B].

        Raises:
            tfkit.DataError: A tag is out of range, or the tags break the layer's constraints.

        Example:
            ```python
            import tensorflow as tf
            import tfkit

            crf = tfkit.layers.CRF(tags=["O", "B-PER", "I-PER"])
            loss = -tf.reduce_mean(crf.log_likelihood(tf.ones([1, 3, 4]), [[1, 2, 0]]))
            ```
        """
        features, mask = self._prepared(features, mask)
        return self._likelihood(
            self._emissions(features, mask), tags, mask, constrained_scores(self)
        )

    def marginals(self, features: Any, *, mask: Any = None) -> tf.Tensor:
        """Compute the probability of each tag at each step.

        Args:
            features: The layer's input, [B, T, D], as a tensor and not a `keras.Input`.
            mask: True for real steps, [B, T]. By default, the input's Keras mask applies.

        Returns:
            The probabilities, [B, T, K], with zeros at masked steps.

        Example:
            ```python
            import tensorflow as tf
            import tfkit

            crf = tfkit.layers.CRF(tags=["O", "B-PER", "I-PER"])
            marginals = crf.marginals(tf.ones([1, 3, 4]))
            print(marginals[0, 0, 2].numpy())  # No row can start with I-PER. -> 0.0
            ```
        """
        return crf_marginals(**self._arguments(features, mask))

    def confidence(self, features: Any, *, mask: Any = None, tags: Any = None) -> tf.Tensor:
        """Compute the probability of each span that the layer predicts.

        A span's probability is the sum over all paths that have a span with its label, start and
        end. At an O, or without constraints, it is the marginal probability of the step's tag.

        Args:
            features: The layer's input, [B, T, D], as a tensor and not a `keras.Input`.
            mask: True for real steps, [B, T]. By default, the input's Keras mask applies.
            tags: The layer's output for these features, [B, T], which saves decoding again.

        Returns:
            For each step, the probability of the predicted span that holds it, [B, T]. Masked steps
            are 0.

        References:
            Culotta and McCallum (2004), "Confidence Estimation for Information Extraction".

        Example:
            ```python
            import tensorflow as tf
            import tfkit

            crf = tfkit.layers.CRF(tags=["O", "B-PER", "I-PER"])
            print(crf.confidence(tf.ones([1, 3, 4])).shape)  # -> (1, 3)
            ```
        """
        arguments = self._arguments(features, mask)
        tags = crf_decode(**arguments)[0] if tags is None else tags
        return crf_span_probabilities(tags=tags, continues=continuing_tags(self), **arguments)

    def n_best(self, features: Any, n: int, *, mask: Any = None) -> tuple[tf.Tensor, tf.Tensor]:
        """Find the `n` likeliest tag sequences.

        Args:
            features: The layer's input, [B, T, D], as a tensor and not a `keras.Input`.
            n: How many sequences to find for each row.
            mask: True for real steps, [B, T]. By default, the input's Keras mask applies.

        Returns:
            The tag ids, best first, [B, n, T], and their log probabilities, [B, n]. If a row has
            fewer than `n` possible sequences, the others have a log probability of -inf.

        Example:
            ```python
            import tensorflow as tf
            import tfkit

            crf = tfkit.layers.CRF(tags=["O", "B-PER", "I-PER"])
            paths, log_probabilities = crf.n_best(tf.ones([1, 3, 4]), 2)
            print(paths.shape)  # -> (1, 2, 3)
            ```
        """
        arguments = self._arguments(features, mask)
        paths, scores = crf_n_best(n=n, **arguments)
        # A difference of two large scores in float32 would have lost the probability.
        arguments |= {name: tf.repeat(arguments[name], n, axis=0) for name in ("emissions", "mask")}
        logs = crf_log_likelihood(tags=tf.reshape(paths, tf.shape(arguments["mask"])), **arguments)
        return paths, tf.where(scores == -np.inf, scores, tf.reshape(logs, tf.shape(scores)))

    def _arguments(self, features: Any, mask: Any) -> dict[str, tf.Tensor]:
        """The emissions, mask and scores that every CRF op takes."""
        features, mask = self._prepared(features, mask)
        return {
            "emissions": self._emissions(features, mask),
            "mask": mask,
            **constrained_scores(self),
        }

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
        mask &= (tags >= 0) & (tags < edge)  # The op reports ids that are out of range.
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


def constrained_scores(layer: CRF) -> dict[str, tf.Tensor]:
    """Return the layer's `transitions`, `start` and `end`, with -inf for what is forbidden."""
    scores = {"transitions": layer.transitions, "start": layer.start, "end": layer.end}
    if layer.constraints is None:
        return {name: tf.convert_to_tensor(weight) for name, weight in scores.items()}
    allowed = layer._allowed()
    parts = [allowed[:-1, :-1], allowed[-1, :-1], allowed[:-1, -1]]
    return {
        name: tf.where(part, weight, -np.inf)
        for (name, weight), part in zip(scores.items(), parts, strict=True)
    }


def continuing_tags(layer: CRF) -> np.ndarray:
    """Return whether each tag goes on with the span before it, as [K]."""
    if not (layer.tags and layer.constraints):
        return np.zeros(layer.num_tags, bool)
    return np.array([name.startswith(("I-", "E-")) for name in layer.tags])
