"""What became of each name of Addons that tfkit does not replace."""

import sys
import types
from collections.abc import Callable, Collection
from typing import NoReturn


def _none(names: str) -> dict[str, str | None]:
    return dict.fromkeys(names.split())


def _all_to(successor: str, names: str) -> dict[str, str | None]:
    return dict.fromkeys(names.split(), successor)


def _moved(home: str, names: str) -> dict[str, str | None]:
    return {name: f"{home}.{name}" for name in names.split()}


SUCCESSORS: dict[str, dict[str, str | None]] = {
    "": {"register_all": "`import tfkit`, which registers its layers"},
    "activations": {
        **_moved("keras.activations", "mish sparsemax"),
        "gelu": "keras.activations.gelu with approximate=True",
        "hardshrink": "keras.activations.hard_shrink",
        "softshrink": "keras.activations.soft_shrink",
        "tanhshrink": "keras.activations.tanh_shrink",
        **_none("lisht rrelu snake"),
    },
    "callbacks": {
        "AverageModelCheckpoint": "keras.callbacks.SwapEMAWeights before a ModelCheckpoint",
        **_none("TQDMProgressBar TimeStopping"),
    },
    "image": {
        **_all_to("keras.ops.image.affine_transform", "rotate shear_x shear_y transform"),
        **_all_to("keras.ops.image.affine_transform", "translate translate_xy"),
        **_all_to("keras.ops.image.map_coordinates", "dense_image_warp interpolate_bilinear"),
        "resampler": "keras.ops.image.map_coordinates",
        "equalize": "keras.layers.Equalization",
        "gaussian_filter2d": "keras.ops.image.gaussian_blur",
        "mean_filter2d": "keras.ops.average_pool",
        "random_cutout": "keras.layers.RandomErasing",
        "random_hsv_in_yiq": "keras.layers.RandomColorJitter",
        "sharpness": "keras.layers.RandomSharpness",
        **_none(
            """adjust_hsv_in_yiq angles_to_projective_transforms blend compose_transforms
            connected_components cutout euclidean_dist_transform interpolate_spline
            median_filter2d sparse_image_warp translations_to_projective_transforms"""
        ),
    },
    "layers": {
        **_moved(
            "keras.layers",
            """AdaptiveAveragePooling1D AdaptiveAveragePooling2D AdaptiveAveragePooling3D
            AdaptiveMaxPooling1D AdaptiveMaxPooling2D AdaptiveMaxPooling3D GroupNormalization
            MultiHeadAttention SpectralNormalization""",
        ),
        "EmbeddingBag": "tfkit.layers.Embedding on ragged or sparse ids",
        "GELU": "keras.activations.gelu with approximate=True",
        "InstanceNormalization": "keras.layers.GroupNormalization with groups=-1",
        "Sparsemax": "keras.activations.sparsemax",
        **_none(
            """CorrelationCost ESN FilterResponseNormalization MaxUnpooling2D MaxUnpooling2DV2
            Maxout NoisyDense PoincareNormalize PolynomialCrossing Snake SpatialPyramidPooling2D
            StochasticDepth TLU WeightNormalization"""
        ),
    },
    "losses": {
        "SigmoidFocalCrossEntropy": "keras.losses.BinaryFocalCrossentropy",
        "sigmoid_focal_crossentropy": "keras.losses.binary_focal_crossentropy",
        **_none(
            """ContrastiveLoss GIoULoss LiftedStructLoss NpairsLoss NpairsMultilabelLoss
            PinballLoss SparsemaxLoss TripletHardLoss TripletSemiHardLoss WeightedKappaLoss
            contrastive_loss giou_loss lifted_struct_loss npairs_loss npairs_multilabel_loss
            pinball_loss sparsemax_loss triplet_hard_loss triplet_semihard_loss"""
        ),
    },
    "metrics": {
        **_moved("keras.metrics", "F1Score FBetaScore MeanMetricWrapper"),
        "PearsonsCorrelation": "keras.metrics.PearsonCorrelation",
        "RSquare": "keras.metrics.R2Score",
        **_none(
            """CohenKappa GeometricMean HammingLoss HarmonicMean KendallsTauB KendallsTauC
            MatthewsCorrelationCoefficient MultiLabelConfusionMatrix SpearmansRank
            hamming_distance hamming_loss_fn"""
        ),
    },
    "optimizers": {
        "AdamW": "keras.optimizers.AdamW, which multiplies weight_decay by the learning rate",
        "LAMB": "keras.optimizers.Lamb",
        "KerasLegacyOptimizer": "keras.optimizers.Optimizer",
        "MultiOptimizer": "keras.optimizers.MultiOptimizer",
        "MovingAverage": "keras.optimizers.Optimizer's argument use_ema",
        **_all_to(
            "keras.optimizers.Optimizer's weight_decay, which is multiplied by the learning rate",
            "DecoupledWeightDecayExtension SGDW extend_with_decoupled_weight_decay",
        ),
        **_none(
            """AdaBelief AveragedOptimizerWrapper COCOB ConditionalGradient CyclicalLearningRate
            ExponentialCyclicalLearningRate LazyAdam Lookahead NovoGrad ProximalAdagrad
            RectifiedAdam SWA Triangular2CyclicalLearningRate TriangularCyclicalLearningRate
            Yogi"""
        ),
    },
    "options": _none("disable_custom_kernel enable_custom_kernel is_custom_kernel_disabled"),
    "register": _all_to(
        "`import tfkit`, which registers its layers",
        "register_all register_custom_kernels register_keras_objects",
    ),
    "rnn": _none("ESNCell LayerNormSimpleRNNCell NASCell"),
    "seq2seq": {
        **_all_to(
            "a subclass of tfkit.addons.seq2seq.Sampler",
            """CustomSampler InferenceSampler ScheduledEmbeddingTrainingSampler
            ScheduledOutputTrainingSampler""",
        ),
        "gather_tree_from_array": "tfkit.addons.seq2seq.BeamSearchDecoder's reorder_tensor_arrays",
        **_none(
            "BahdanauMonotonicAttention LuongMonotonicAttention monotonic_attention safe_cumprod"
        ),
    },
    "text": {
        "CrfDecodeForwardRnnCell": "tfkit.addons.text.crf_decode_forward",
        **_none("parse_time skip_gram_sample skip_gram_sample_with_text_vocab"),
    },
    "types": _none(
        """AcceptableDTypes Activation Constraint FloatTensorLike Initializer Number Optimizer
        Regularizer TensorLike"""
    ),
    "utils": _none("keras_utils resource_loader types"),
}


def explainer(module: str) -> Callable[[str], NoReturn]:
    """The `__getattr__` of a module of `tfkit.addons`."""
    package = [*module.split("."), ""][2]

    def explain(name: str) -> NoReturn:
        if name not in SUCCESSORS[package]:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        successor = SUCCESSORS[package][name]
        advice = f"Use {successor}." if successor else "It has no successor in Keras 3."
        path = ".".join(filter(None, ["tfa", package, name]))
        # `from ... import` would replace an AttributeError's message with its own.
        raise ImportError(f"tfkit does not replace {path}. {advice}")

    return explain


def absent_modules(parent: str, present: Collection[str]) -> dict[str, types.ModuleType]:
    """Importable modules that only explain, for the parts of Addons with nothing replaced."""
    modules = {}
    for package in SUCCESSORS.keys() - {"", *present}:
        module = types.ModuleType(f"{parent}.{package}")
        vars(module)["__getattr__"] = explainer(module.__name__)
        modules[package] = sys.modules[module.__name__] = module
    return modules
