"""What tfkit relies on in Keras' private API, and that no other module relies on any."""

import ast
import inspect
import re
import threading

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras.src.backend.tensorflow.trainer import TFEpochIterator

import tfkit
from tests.support import ROOT
from tfkit import keras_internals
from tfkit.ops import context

SOURCES = {path: path.read_text() for path in (ROOT / "tfkit").rglob("*.py")}


def module_of(path):
    return "keras_internals" if path.parent.name == "keras_internals" else path.name


def modules_with(pattern):
    return {module_of(path) for path, text in SOURCES.items() if re.search(pattern, text)}


def model_with(*layers):
    inputs = x = keras.Input((2,))
    for layer in layers:
        x = layer(x)
    return tfkit.Model(inputs, x * 2)


def test_private_names_of_keras_are_in_one_package():
    dense = keras.layers.Dense(1)
    model, optimizer = keras.Sequential([keras.Input((1,)), dense]), keras.optimizers.Adam()
    model.compile(optimizer, "mse")
    optimizer.build(model.weights)
    private = {
        name for x in (model, dense, optimizer) for name in dir(x) if re.match("_[a-z]", name)
    }
    users = set()
    for path, text in SOURCES.items():
        nodes = list(ast.walk(ast.parse(text)))
        used = [node for node in nodes if isinstance(node, ast.Attribute)]
        own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        own |= {node.attr for node in used if isinstance(node.ctx, ast.Store)}
        if re.search(r"^import keras", text, re.M) and {x.attr for x in used} - own & private:
            users.add(module_of(path))
    assert users == modules_with(r"keras\.src|_keras_mask\"") == {"keras_internals"}


def test_patches_and_context_variables_are_each_in_one_module():
    assert modules_with(r"object\.__setattr__\(layer|__bases__ =|mock\.patch") == {
        "keras_internals"
    }
    assert modules_with(r"ContextVar\(") == {"context.py"}


@pytest.mark.parametrize(
    ("method", "names"),
    [
        ("fit", ["_maybe_symbolic_build", "_initial_epoch", "_get_metrics_result_or_logs"]),
        ("fit", ["distribute_strategy=self.distribute_strategy", "iterator=epoch_iterator"]),
        ("evaluate", ["_maybe_symbolic_build", "_flatten_metrics_in_order"]),
    ],
)
def test_keras_loops_still_use_what_we_override(method, names):
    source = inspect.getsource(getattr(keras.Model, method))
    assert [name for name in names if name not in source] == []


def test_an_epoch_is_still_read_through_the_method_that_we_replace():
    epochs = TFEpochIterator(
        x=np.arange(6), batch_size=2, distribute_strategy=tf.distribute.get_strategy()
    )
    reader = keras_internals.Epochs(type("Model", (), {"_epochs": epochs}))
    assert [batch.numpy().tolist() for batch in reader.read_start_of_epoch(1)] == [[0, 1]]
    assert [batch.numpy().tolist() for batch in reader.read_epoch()] == [[2, 3], [4, 5]]
    assert len(list(reader.read_epoch())) == 3


def test_arrays_are_read_without_the_autotuner_and_a_dataset_as_it_is(monkeypatch):
    tuned, read = [], TFEpochIterator._get_iterator

    def watched(epochs):
        tuned.append(read(epochs).options().autotune.enabled)
        return read(epochs)

    monkeypatch.setattr(TFEpochIterator, "_get_iterator", watched)
    model, x = model_with(keras.layers.Dense(2)), np.ones((2, 2))
    model.compile("sgd", "mse", run_eagerly=True)
    model.fit(x, x, validation_data=(x, x), epochs=2, verbose=0)
    assert set(tuned) == {False}
    model.evaluate(tf.data.Dataset.from_tensors((x, x)), verbose=0)
    assert tuned[-1] is None


def test_the_optimizer_still_reduces_through_the_method_that_we_replace(monkeypatch):
    calls = []
    reduce = lambda _, pairs: calls.append(1) or pairs  # noqa: E731
    monkeypatch.setattr(keras.optimizers.SGD, "_all_reduce_sum_gradients", reduce)
    optimizer, weight = keras.optimizers.SGD(), keras.Variable(0.0)
    with keras_internals.already_reduced(optimizer):
        optimizer.apply([tf.constant(1.0)], [weight])
    assert not calls
    optimizer.apply([tf.constant(1.0)], [weight])
    assert calls == [1]


def test_the_optimizers_variables_are_where_we_look():
    optimizer, weights = keras.optimizers.Adam(0.5, 0.75, 0.5), [keras.Variable(0.0) for _ in "ab"]
    optimizer.apply([tf.constant(0.0), tf.constant(4.0)], weights)
    assert list(map(float, keras_internals.adam_moments(optimizer, weights[1]))) == [1, 8]
    assert len({keras_internals.variable_key(optimizer, weight) for weight in weights}) == 2
    assert float(keras_internals.learning_rate_variable(optimizer)) == 0.5
    decay = keras.optimizers.schedules.CosineDecay(0.1, 9)
    assert keras_internals.learning_rate_variable(keras.optimizers.SGD(decay)) is None


def test_masks_and_seeds_are_where_we_look():
    masked = keras.layers.Embedding(3, 1, mask_zero=True)(np.array([[2, 0]]))
    assert keras_internals.mask_of(masked).numpy().tolist() == [[True, False]]
    dropout = keras.layers.Dropout(0.5)
    assert keras_internals.seeds_of(model_with(dropout))[0] is dropout.seed_generator.state


def test_keras_global_state_is_where_we_look():
    generator = keras_internals.seeds_of(model_with())[-1]
    with keras_internals.global_state_kept():
        keras.utils.set_random_seed(1)
        keras.config.set_dtype_policy("mixed_float16")
        assert keras_internals.seeds_of(model_with())[-1] is not generator
    assert keras_internals.seeds_of(model_with())[-1] is generator
    assert keras.config.dtype_policy().name == "float32"


def test_wrapped_calls_are_seen_in_order_and_unwrapped_after_an_error():
    model, seen = model_with(keras.layers.Identity(name="same")), []

    def negate(layer, call, *args, **kwargs):
        outputs = call(*args, **kwargs)
        seen.append(type(layer).__name__)
        return -outputs if layer.name == "same" else outputs

    operations = keras_internals.all_operations(model)
    with keras_internals.wrapping_calls(operations, negate):
        assert model(np.ones((1, 2))).numpy().tolist() == [[-2, -2]]
    with pytest.raises(KeyError), keras_internals.wrapping_calls(operations, negate):
        raise KeyError
    assert model(np.ones((1, 2))).numpy().tolist() == [[2, 2]]
    assert seen == ["Identity", "Multiply", "FunctionalModel"]


def test_a_context_reaches_a_layers_call_but_no_other_thread():
    seen = []
    look = keras.layers.Lambda(lambda x: seen.append(bool(context.USE_XLA)) or x, output_shape=(2,))
    model = model_with(look)
    seen.clear()
    with context.USE_XLA.off():
        tf.function(model).get_concrete_function(tf.TensorSpec([1, 2]))
        thread = threading.Thread(target=model, args=[np.ones((1, 2))])
        thread.start()
        thread.join()
    assert (seen, bool(context.USE_XLA)) == ([False, True], True)
