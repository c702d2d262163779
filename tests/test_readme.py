import re

from tests.support import ROOT


def test_the_python_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    script = ROOT / "README.md"
    names = {}
    exec(compile(example, script, "exec"), names)
    first, last = names["model"].history.history["val_loss"]
    assert last < first
