"""Figures as files. They need no window, and leave pyplot's state alone."""

import tempfile
from pathlib import Path

from matplotlib.figure import Figure

from monty_ros.errors import MontyError

FORMATS = ".png", ".jpg", ".jpeg", ".pdf", ".svg"


def check_picture(path: Path) -> None:
    """Fail as `save_figure` would, before any long work."""
    if path.suffix.lower() not in FORMATS or path.is_dir():
        raise MontyError(f"{path}: a picture is a file that ends in one of {', '.join(FORMATS)}.")
    try:
        folder = next(folder for folder in path.absolute().parents if folder.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise MontyError(f"Cannot write {path}: {error.strerror}.") from error


def save_figure(figure: Figure, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path)
    except OSError as error:
        raise MontyError(f"Cannot write {path}: {error.strerror}.") from error
