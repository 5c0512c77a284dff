"""Pages from the templates in pages/. Jinja escapes every value, so a name is only ever text."""

import base64
import io
import math
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.insights.files import check_writable, writing

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("monty_ros.insights", "pages"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(template: str, **values: Any) -> str:
    return TEMPLATES.get_template(template).render(values)


def embedded(picture: Array | bytes) -> str:
    """A JPEG, or an RGB image made into one, as an address that needs no other file."""
    if not isinstance(picture, bytes):
        Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=88)
        picture = file.getvalue()
    return f"data:image/jpeg;base64,{base64.b64encode(picture).decode()}"


def shown(value: float | None, how: str) -> str:
    return "-" if value is None or math.isnan(value) else how.format(value)


def check_page(path: Path) -> None:
    """The suffix keeps a slip from writing over a memory."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise MontyError(f"{path}: name a file that ends in .html.")
    check_writable(path)


def write(path: Path, text: str, encoding: str = "utf-8") -> None:
    with writing(path):
        path.write_text(text, encoding, "backslashreplace", newline="")


TEMPLATES.filters.update(embedded=embedded, shown=shown)
