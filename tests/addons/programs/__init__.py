import types
from pathlib import Path

NAMES = ["tagger", "functional_tagger", "translator"]


def load(name, package):
    """The program with its import of Addons changed to `package`, and nothing else."""
    path = Path(__file__).with_name(f"{name}.py")
    source = path.read_text().replace("import tensorflow_addons as", f"import {package} as")
    program = types.ModuleType(name)
    exec(compile(source, path, "exec"), vars(program))
    return program
