"""What every reader of a user's file does."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from monty_ros.errors import MontyError


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Name the file in any error. Parsers fail on a damaged file with any exception at all."""
    try:
        yield
    except MontyError as error:
        raise MontyError(f"{path}: {error}") from error
    except Exception as error:
        raise MontyError(f"{path}: it is cut off, damaged or not {what} ({error}).") from error


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise MontyError("it is not a file.")
        if size == 0:
            raise MontyError("the file is empty.")
        if size > limit:
            raise MontyError(f"it is {size / 1e6:,.0f} MB, past the limit of {limit / 1e6:.0f} MB.")
        return path.read_bytes()
    except OSError as error:
        raise MontyError(f"{error.strerror}.") from error
