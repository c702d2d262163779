"""Every private name of Keras that tfkit uses, and every patch that it makes to a Keras object.

Each is here because Keras has no public way to do what its docstring says. A patch lasts for one
`with` block or one call, unless `tfkit.addons` asks for it. tests/test_keras_internals.py fails if
Keras changes what these rely on, or if a module outside this package reaches for a private name.
"""

from keras.src.export.export_utils import get_input_signature as inferred_signature
from keras.src.losses.loss import squeeze_or_expand_to_same_rank as to_same_rank
from keras.src.models.functional import Functional
from keras.src.models.model import functional_init_arguments as are_functional_arguments
from keras.src.trainers.compile_utils import get_loss as resolve_loss

from tfkit.keras_internals.layers import (
    all_layers,
    all_operations,
    mask_of,
    training_by_name,
    warn_of_bare_variables,
)
from tfkit.keras_internals.loops import Epochs, WholeBatchModel, start_from
from tfkit.keras_internals.metrics import adapt_metrics
from tfkit.keras_internals.models import (
    call_compute_loss,
    forward,
    loss_tracker,
    make_functional,
    without_optionals,
)
from tfkit.keras_internals.optimizers import (
    adam_moments,
    already_reduced,
    learning_rate_variable,
    variable_key,
)
from tfkit.keras_internals.patches import wrapping_calls
from tfkit.keras_internals.restoring import restorable
from tfkit.keras_internals.seeds import global_state_kept, seeds_of

__all__ = [
    "Epochs",
    "Functional",
    "WholeBatchModel",
    "adam_moments",
    "adapt_metrics",
    "all_layers",
    "all_operations",
    "already_reduced",
    "are_functional_arguments",
    "call_compute_loss",
    "forward",
    "global_state_kept",
    "inferred_signature",
    "learning_rate_variable",
    "loss_tracker",
    "make_functional",
    "mask_of",
    "resolve_loss",
    "restorable",
    "seeds_of",
    "start_from",
    "to_same_rank",
    "training_by_name",
    "variable_key",
    "warn_of_bare_variables",
    "without_optionals",
    "wrapping_calls",
]
