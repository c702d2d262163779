"""Runs in Addons' environment, and leaves everything that the parity tests need in one folder."""

import pickle
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
import tensorflow_addons as tfa

from tests.addons import cases, faults, interface, programs

PACKAGES = [*interface.REPLACED, *interface.EXPLAINED]


def trained(name, folder):
    program = programs.load(name, "tensorflow_addons")
    tf.keras.utils.set_random_seed(0)
    model = program.build()
    program.train(model)
    np.savez(folder / f"{name}.npz", *model.get_weights())

    if name == "functional_tagger":
        model.save(folder / f"{name}-whole.h5")
        model.save(folder / f"{name}.keras")
        model.save_weights(folder / f"{name}.weights.h5")

    # The route that docs/addons.md gives for a TensorFlow checkpoint.
    model.save_weights(folder / "checkpoint")
    restored = program.build()
    restored.load_weights(folder / "checkpoint").expect_partial()
    restored.save_weights(folder / f"{name}.h5")
    return program.predict(model)


def main(folder):
    results = {
        "names": {package: interface.public_names(getattr(tfa, package)) for package in PACKAGES},
        "top": [name for name in vars(tfa) if not name.startswith("_")],
        "modules": [name for name in sys.modules if name.startswith("tensorflow_addons.")],
        "interface": {
            (package, name): interface.describe(getattr(getattr(tfa, package), name))
            for package in interface.REPLACED
            for name in interface.public_names(getattr(tfa, package))
        },
        "programs": {name: trained(name, folder) for name in programs.NAMES},
    }
    # Tracing Addons is four times slower. Our graphs are held to its eager results.
    tf.config.run_functions_eagerly(True)
    results["cases"] = {name: cases.run(name, tfa) for name in cases.CASES}
    results["faults"] = {name: fault(tfa) for name, fault in faults.FAULTS.items()}
    (folder / "results.pickle").write_bytes(pickle.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
