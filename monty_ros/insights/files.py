"""Writing pictures and pages. Figures need no window, and leave pyplot's state alone."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from monty_ros.errors import MontyError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ".png", ".jpg", ".jpeg", ".pdf", ".svg"


def check_writable(path: Path) -> None:
    """Fail as writing would, before any long work. It changes nothing."""
    with _explained(path):
        folder = next(folder for folder in path.absolute().parents if folder.exists())
        tempfile.TemporaryFile(dir=folder).close()


def check_picture(path: Path) -> None:
    if path.suffix.lower() not in FORMATS or path.is_dir():
        raise MontyError(f"{path}: a picture is a file that ends in one of {', '.join(FORMATS)}.")
    check_writable(path)


def save_figure(figure: "Figure", path: Path) -> None:
    with writing(path):
        figure.savefig(path)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    with _explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        yield


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MontyError(f"Cannot write {path}: {error.strerror}.") from error
