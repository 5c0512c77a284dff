"""Changing a folder that other processes may be reading, or changing too."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(folder: Path) -> Iterator[int]:
    """Writers take turns. It leaves no file behind, and gives the folder's descriptor."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield handle
    finally:
        os.close(handle)


def write_whole(path: Path, text: str) -> None:
    """A reader finds the old text or the new, and never a part."""
    draft = path.with_name(f".{path.name}.new")
    try:
        draft.write_text(text, "utf-8", "backslashreplace")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
