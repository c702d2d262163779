"""Filling in a template."""

from typing import Any

import jinja2

from tfkit.display import number, printable


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tfkit.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    return printable(environment.get_template(template).render(values))
