import re

import numpy as np
import pytest

from tests.support import ROOT


@pytest.mark.encoders
def test_the_python_example_learns_one_tag_a_word():
    page = ROOT / "docs/encoders.md"
    (example,) = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    names = {}
    exec(compile(example, page, "exec"), names)
    np.testing.assert_equal(names["predicted"], np.concatenate(names["tags"]))
