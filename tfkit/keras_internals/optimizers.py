"""An optimizer's variables, and its sum over replicas."""

import contextlib
from typing import Any

import keras

from tfkit.keras_internals.patches import patched


def learning_rate_variable(optimizer: keras.optimizers.Optimizer) -> keras.Variable | None:
    """Return the learning rate's variable, or None if it is a schedule or a function."""
    rate = getattr(optimizer, "inner_optimizer", optimizer)._learning_rate
    return rate if isinstance(rate, keras.Variable) else None


def variable_key(optimizer: keras.optimizers.Optimizer, variable: Any) -> Any:
    """Return a key that a weight shares with its copies on replicas, which `update_step` gets."""
    return optimizer._var_key(variable)


def adam_moments(optimizer: keras.optimizers.Adam, variable: Any) -> tuple[Any, Any]:
    """Return the variables that hold the first and second moments of a weight's gradient."""
    index = optimizer._get_variable_index(variable)
    return optimizer._momentums[index], optimizer._velocities[index]


def already_reduced(
    optimizer: keras.optimizers.Optimizer,
) -> contextlib.AbstractContextManager[None]:
    """Keep the optimizer from summing gradients over replicas, which it does after clipping."""
    inner = getattr(optimizer, "inner_optimizer", optimizer)
    return patched(inner, "_all_reduce_sum_gradients", list)
