"""An embedding layer that checks its ids."""

import os
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfkit.corpora.vectors import read_vectors
from tfkit.errors import DataError
from tfkit.keras_internals import restorable
from tfkit.layers import jit
from tfkit.ops import faults

_COMBINER_POWERS = {"sum": 0.0, "sqrtn": 0.5, "mean": 1.0}


@keras.saving.register_keras_serializable("tfkit")
@restorable
class Embedding(keras.layers.Layer):
    """An embedding layer that checks its ids, and also embeds bags of ids.

    Call it on ids of any shape. The last axis of a sparse or ragged input is a bag, which becomes
    one vector; an empty bag gives zeros. The table's gradient is sparse.

    Args:
        input_dim: The number of rows. Valid ids are 0 to `input_dim - 1`.
        output_dim: The size of a vector.
        mask_zero: Whether id 0 is padding. It is masked, and left out of bags.
        on_invalid: What an id outside the table does. "error" fails with the id and the table's
            size, and "unknown" reads the row `unknown_id`.
        unknown_id: The row for unknown ids. By default it is 1 with `mask_zero`, and otherwise 0.
        combiner: How a bag's vectors are joined: "mean", "sum" or "sqrtn".
        embeddings_initializer: The table's initializer.
        embeddings_regularizer: The table's regularizer.
        embeddings_constraint: The table's constraint.
        **kwargs: The arguments of `keras.layers.Layer`.

    Returns:
        A call returns a vector for each id or bag, [..., output_dim].

    Example:
        ```python
        import tensorflow as tf
        import tfkit

        embedding = tfkit.layers.Embedding(10, 4, mask_zero=True)
        print(embedding(tf.constant([[5, 7, 0]])).shape)  # -> (1, 3, 4)
        print(embedding(tf.ragged.constant([[5, 7], [2]])).shape)  # Two bags. -> (2, 4)
        ```
    """

    supports_jit = jit.supported_if(lambda layer: layer.on_invalid == "unknown")

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        mask_zero: bool = False,
        on_invalid: str = "error",
        *,
        unknown_id: int | None = None,
        combiner: str = "mean",
        embeddings_initializer: Any = "uniform",
        embeddings_regularizer: Any = None,
        embeddings_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        # Autocasting would round ids that arrive as floats to half precision.
        super().__init__(**{**kwargs, "autocast": False})
        unknown_id = int(mask_zero) if unknown_id is None else unknown_id
        if input_dim < 1 or output_dim < 1:
            raise ValueError(f"Expected sizes of at least 1, got {input_dim} and {output_dim}.")
        if on_invalid not in ("error", "unknown"):
            raise ValueError(f"Expected on_invalid to be 'error' or 'unknown', got {on_invalid!r}.")
        if on_invalid == "unknown" and not int(mask_zero) <= unknown_id < input_dim:
            raise ValueError(
                f"Expected unknown_id from {int(mask_zero)} to {input_dim - 1}, got {unknown_id}."
            )
        if combiner not in _COMBINER_POWERS:
            raise ValueError(f"Expected combiner in {list(_COMBINER_POWERS)}, got {combiner!r}.")
        self.input_dim = input_dim
        self.output_dim = output_dim
        self.mask_zero = mask_zero
        self.on_invalid = on_invalid
        self.unknown_id = unknown_id
        self.combiner = combiner
        self.embeddings_initializer = keras.initializers.get(embeddings_initializer)
        self.embeddings_regularizer = keras.regularizers.get(embeddings_regularizer)
        self.embeddings_constraint = keras.constraints.get(embeddings_constraint)
        self.supports_masking = True

    def build(self, input_shape: Any = None) -> None:
        if not self.built:
            self.embeddings = self.add_weight(
                name="embeddings",
                shape=(self.input_dim, self.output_dim),
                initializer=self.embeddings_initializer,
                regularizer=self.embeddings_regularizer,
                constraint=self.embeddings_constraint,
            )

    def load_vectors(self, path: str | os.PathLike[str], vocabulary: Sequence[str]) -> int:
        """Fill the table from a GloVe or word2vec text file.

        Args:
            path: The file, plain or gzipped.
            vocabulary: The word of each row. A word that the file lacks keeps its row as it is.

        Returns:
            The number of rows that were set.

        Raises:
            tfkit.DataError: The file is malformed, or has none of the words.

        Example:
            ```python
            from pathlib import Path

            import tfkit

            Path("vectors.txt").write_text("cat 0.1 0.2\\ndog 0.3 0.4\\n")
            embedding = tfkit.layers.Embedding(3, 2)
            print(embedding.load_vectors("vectors.txt", ["<pad>", "cat", "dog"]))  # -> 2
            ```
        """
        if len(vocabulary) != self.input_dim:
            raise ValueError(
                f"Expected a word for each of the {self.input_dim} rows, got {len(vocabulary)}."
            )
        vectors = read_vectors(path, set(vocabulary), self.output_dim)
        if not vectors:
            raise DataError(f"{path}: it has none of the vocabulary's words. Check their case.")
        self.build()
        table = self.embeddings.numpy()
        rows = [row for row, word in enumerate(vocabulary) if word in vectors]
        table[rows] = [vectors[vocabulary[row]] for row in rows]
        self.embeddings.assign(table)
        return len(rows)

    def call(self, ids: Any) -> Any:
        if isinstance(ids, tf.RaggedTensor | tf.SparseTensor):
            return self._embed_bags(ids)
        return self._look_up(ids)

    def _look_up(self, ids: tf.Tensor) -> tf.Tensor:
        ids = tf.cast(ids, tf.int64)
        invalid = (ids < 0) | (ids >= self.input_dim)
        if self.on_invalid == "unknown":
            return self._rows(tf.where(invalid, tf.constant(self.unknown_id, tf.int64), ids))
        message = faults.Message(
            f"Id {{}} is outside the embedding table '{self.name}', which has {self.input_dim} "
            f"rows (ids 0 to {self.input_dim - 1}). Make the table as large as the vocabulary, or "
            "pass on_invalid='unknown'."
        )
        with tf.control_dependencies(assertions := faults.refuse(invalid, message, ids)):
            rows = self._rows(tf.where(invalid, tf.zeros_like(ids), ids))
        if not assertions:
            return rows
        # XLA discards assertions, so a bad id also gives NaN.
        return rows + tf.cast(tf.where(invalid, float("nan"), 0.0), rows.dtype)[..., None]

    def _rows(self, ids: tf.Tensor) -> tf.Tensor:
        # Casting the rows and not the table keeps the gradient sparse under mixed precision.
        return tf.cast(tf.gather(self.embeddings.value, ids), self.compute_dtype)

    def _embed_bags(self, bags: Any) -> tf.Tensor:
        ids, bag_of, shape = _flatten_bags(bags)
        counted = ids != 0 if self.mask_zero else tf.ones_like(ids, tf.bool)
        bag_of = tf.where(counted, bag_of, tf.constant(-1, tf.int64))  # Segment -1 is left out.
        rows, number = tf.cast(self._look_up(ids), self.variable_dtype), tf.reduce_prod(shape)
        sums = tf.math.unsorted_segment_sum(rows, bag_of, number)
        sizes = tf.math.unsorted_segment_sum(tf.ones_like(rows[:, :1]), bag_of, number)
        vectors = sums / tf.maximum(sizes, 1) ** _COMBINER_POWERS[self.combiner]
        vectors = tf.reshape(vectors, tf.concat([shape, [self.output_dim]], axis=0))
        vectors = tf.ensure_shape(vectors, [*bags.shape[:-1], self.output_dim])
        return tf.cast(vectors, self.compute_dtype)

    def compute_mask(self, ids: Any, mask: Any = None) -> Any:
        if not self.mask_zero:
            return None
        if isinstance(ids, tf.RaggedTensor | tf.SparseTensor):
            values, bag_of, shape = _flatten_bags(ids)
            real = tf.cast(values != 0, tf.int32)
            sizes = tf.math.unsorted_segment_sum(real, bag_of, tf.reduce_prod(shape))
            return tf.reshape(sizes > 0, shape) if ids.shape.rank > 2 else None
        if _is_symbolic_bag(ids):
            return None  # Keras cannot trace a bag's mask; it is attached when the model runs.
        return keras.ops.not_equal(ids, 0)

    def compute_output_spec(self, ids: Any) -> keras.KerasTensor:
        leading = ids.shape[:-1] if _is_symbolic_bag(ids) else ids.shape
        return keras.KerasTensor((*leading, self.output_dim), self.compute_dtype)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return (*input_shape, self.output_dim)

    def get_config(self) -> dict[str, Any]:
        plain = ("input_dim", "output_dim", "mask_zero", "on_invalid", "unknown_id", "combiner")
        return {
            **super().get_config(),
            **{name: getattr(self, name) for name in plain},
            "embeddings_initializer": keras.initializers.serialize(self.embeddings_initializer),
            "embeddings_regularizer": keras.regularizers.serialize(self.embeddings_regularizer),
            "embeddings_constraint": keras.constraints.serialize(self.embeddings_constraint),
        }


def _is_symbolic_bag(ids: Any) -> bool:
    return isinstance(ids, keras.KerasTensor) and bool(ids.sparse or ids.ragged)


def _flatten_bags(bags: Any) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The ids, the number of each one's bag in row-major order, and the shape of the bags."""
    if isinstance(bags, tf.RaggedTensor):
        bags = bags.to_sparse()
    shape = bags.dense_shape[:-1]
    strides = tf.math.cumprod(shape, exclusive=True, reverse=True)
    return bags.values, tf.reduce_sum(bags.indices[:, :-1] * strides, axis=1), shape
