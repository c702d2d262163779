"""Small CRF problems that enumeration can solve."""

import numpy as np
from hypothesis import strategies as st

from tests.support import MASKS

TAGS = 3


@st.composite
def problems(draw):
    """Scores at any scale, some forbidden, under any mask, with junk in the padding."""
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    scales = st.sampled_from([1, 10, 40, 1e4])
    shapes = [(5, 5, TAGS), (TAGS, TAGS), (TAGS,), (TAGS,)]
    # Multiples of 1/64 add without rounding in float32, so the oracle sees the same problem.
    emissions, *scores = [
        (np.round(64 * draw(scales) * random.normal(size=shape)) / 64).astype("float32")
        for shape in shapes
    ]
    mask = MASKS if draw(st.booleans()) else random.random((5, 5)) < 0.7
    tags = random.integers(2, size=(5, 5))
    if draw(st.booleans()):
        scores[0][0, 2] = scores[0][2, 1] = scores[1][2] = emissions[0, 1, 2] = -np.inf
    emissions[~mask], tags[~mask] = np.nan, -100
    return emissions, tags, scores, mask
