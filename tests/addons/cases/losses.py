import numpy as np
import tensorflow as tf

from tests.addons.cases.measuring import case, ids, measure, seed_weights, tensor

WEIGHTS = np.array([[1, 0.5, 2, 0], [1, 1, 0, 0], [0, 0, 0, 0]], "float32")


def reduction(*flags):
    names = ["average_across_timesteps", "average_across_batch", "sum_over_timesteps"]
    return dict(zip([*names, "sum_over_batch"], map(bool, flags), strict=True))


def squared_error(labels, logits):
    return (logits[:, 0] - tf.cast(labels, tf.float32)) ** 2


@case(
    default={},
    none=reduction(0, 0, 0, 0),
    average_steps=reduction(1, 0, 0, 0),
    average_rows=reduction(0, 1, 0, 0),
    sum_steps=reduction(0, 0, 1, 0),
    sum_rows=reduction(0, 0, 0, 1),
    sum_both=reduction(0, 0, 1, 1),
    distributions={"dense": True},
    own_function={"softmax_loss_function": squared_error},
)
def sequence_loss(tfa, dense=False, **options):
    targets = tf.nn.softmax(tensor(3, 4, 5, seed=1)) if dense else ids(5, 3, 4)

    def run(logits, weights):
        return (
            tfa.seq2seq.sequence_loss(logits, targets, weights, **options),
            tfa.seq2seq.SequenceLoss(**options)(targets, logits, weights),
        )

    return measure(run, tensor(3, 4, 5), tf.constant(WEIGHTS))


@case()
def sequence_loss_in_fit(tfa):
    model = tf.keras.Sequential([tf.keras.Input((4, 2)), tf.keras.layers.Dense(5)])
    seed_weights(model)
    model.compile(tf.keras.optimizers.SGD(0.5), tfa.seq2seq.SequenceLoss())
    x, y = tensor(3, 4, 2).numpy(), ids(5, 3, 4).numpy()
    history = model.fit(x, y, sample_weight=WEIGHTS, epochs=2, verbose=0).history
    return history["loss"], model.get_weights()
