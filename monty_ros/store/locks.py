"""Locks beyond SQLite's own. The system drops them when their process dies, however it dies."""

import fcntl
from contextlib import AbstractContextManager
from pathlib import Path

from monty_ros.errors import MontyError
from monty_ros.folders import locked

IN_USE = "a running robot is saving to it. Stop that robot first, or use another file."


def beside(path: Path, kind: str) -> Path:
    return Path(f"{path.resolve()}-{kind}")


def turn_in(path: Path) -> AbstractContextManager[int]:
    """Wait for a turn to make or claim a file in a path's folder. Gives the folder's descriptor."""
    (folder := path.resolve().parent).mkdir(parents=True, exist_ok=True)
    return locked(folder)


def check_unclaimed(path: Path) -> None:
    try:
        with beside(path, "lock").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        pass
    except BlockingIOError:
        raise MontyError(IN_USE) from None


class Claim:
    """While it is held, every other writer is refused."""

    def __init__(self, path: Path) -> None:
        self._path = beside(path, "lock")
        with turn_in(path):
            check_unclaimed(path)
            self._path.unlink(missing_ok=True)  # a killed robot's, and perhaps another user's
            self._lock = self._path.open("xb")
            fcntl.flock(self._lock, fcntl.LOCK_EX)

    def release(self) -> None:
        with self._lock:
            self._path.unlink(missing_ok=True)
