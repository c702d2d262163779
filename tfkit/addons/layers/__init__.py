"""The CRF layer."""

from tfkit.addons._successors import explainer
from tfkit.addons.layers.crf import CRF

__all__ = ["CRF"]
__getattr__ = explainer(__name__)
