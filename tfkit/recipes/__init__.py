"""The recipes by name. A built-in one is a subpackage with a `RECIPE`, and an entry in `NAMES`."""

import importlib
import re

from tfkit.errors import UsageError
from tfkit.recipes.custom import CustomAdapter
from tfkit.recipes.custom.base import CustomRecipe
from tfkit.tasks.recipe import Recipe

NAMES = ("srl", "asr", "chatbot", "tagger", "seq2seq")
_REGISTERED: dict[str, Recipe] = {}


def register_recipe(name: str, recipe: type[CustomRecipe]) -> None:
    """Add a recipe of your own, which `tfkit.train`, a config and a run folder can then name.

    Args:
        name: Letters, digits, "-" and "_". Registering a name again replaces its recipe.
        recipe: A subclass of `tfkit.CustomRecipe`.

    Raises:
        tfkit.UsageError: The name is a built-in recipe's, or the class lacks a part.

    Example:
        ```python
        import runpy
        import tfkit

        tfkit.register_recipe("my-intents", runpy.run_path("examples/intents.py")["Intents"])
        ```
    """
    if not (isinstance(name, str) and re.fullmatch(r"[\w-]+", name)) or name.lower() in NAMES:
        raise UsageError(
            f"A recipe cannot be named {name!r}. Use letters, digits, - and _, and none of "
            f"{', '.join(NAMES)}."
        )
    _REGISTERED[name.lower()] = CustomAdapter(recipe)


def is_recipe(name: str) -> bool:
    return name.lower() in (*NAMES, *_REGISTERED)


def get_recipe(name: object) -> Recipe:
    """A name is only ever looked up, so that a config or a run folder cannot make code run."""
    key = str(name).lower()
    if not is_recipe(key):
        raise UsageError(
            f"There is no recipe {name!r}. The recipes are: {', '.join([*NAMES, *_REGISTERED])}. "
            "For your own, call tfkit.register_recipe first, or give the file that does with "
            "--plugin."
        )
    recipe: Recipe = _REGISTERED.get(key) or importlib.import_module(f"{__name__}.{key}").RECIPE
    return recipe
