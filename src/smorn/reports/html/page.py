"""Rendering a template, and packing the numbers of its charts."""

import base64
from datetime import date
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from smorn.core.version import VERSION
from smorn.reports.document import number, percent


def render(template: str, **context: object) -> bytes:
    return _environment().get_template(template).render(today=date.today(), version=VERSION, **context).encode()


def packed(values: NDArray[Any]) -> str:
    """As doubles in base64, which charts.js unpacks. Times become milliseconds since 1970."""
    numbers = values.astype("M8[ms]").astype(np.int64) if values.dtype.kind == "M" else values
    return base64.b64encode(numbers.astype("<f8").tobytes()).decode()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "percent": percent, "reading": partial(number, digits=5)}
    environment.globals["plotly"] = _plotly
    return environment


def _plotly() -> Markup:
    package = find_spec("plotly")  # found, not imported: that would take longer than writing the page
    assert package is not None
    assert package.origin is not None
    return Markup((Path(package.origin).with_name("package_data") / "plotly.min.js").read_text("utf-8"))
