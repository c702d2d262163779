import numpy as np
import pytest

import tfkit.addons as tfa
from tests.addons.faults import FAULTS


@pytest.mark.parametrize("name", FAULTS)
def test_right_where_addons_is_wrong(name):
    found, right = FAULTS[name](tfa)
    assert found.shape == right.shape
    np.testing.assert_allclose(found, right, atol=1e-5)
