"""The log, as the settings `log.*` would have it. Programs that import us keep their own."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from monty_ros.components.settings import config, data_directory

MAX_BYTES = 5_000_000  # of a file. The three before it are kept


class _Echo(logging.Handler):
    def __init__(self, say: Callable[[str], object]) -> None:
        super().__init__()
        self._say = say

    def emit(self, record: logging.LogRecord) -> None:
        self._say(record.getMessage())


class _File(RotatingFileHandler):
    """Nothing is made until there is something to write, and a full disk stops no robot."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            Path(self.baseFilename).parent.mkdir(parents=True, exist_ok=True)
            super().emit(record)


@contextmanager
def logging_to(name: str, say: Callable[[str], object] | None = None) -> Iterator[None]:
    """To NAME.log in the log's folder, and to `say`."""
    log, level = logging.getLogger("monty_ros"), config("log.level").upper()
    handlers: list[logging.Handler] = [_Echo(say)] if say else []
    if folder := config("log.folder"):
        path = data_directory() / Path(folder).expanduser() / f"{name}.log"
        file = _File(path, "a", MAX_BYTES, 3, "utf-8", delay=True, errors="backslashreplace")
        file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
        handlers.append(file)
    before = log.level
    log.setLevel(min(log.level or logging.CRITICAL, getattr(logging, level)))  # a node says more
    for handler in handlers:
        handler.setLevel(level)
        log.addHandler(handler)
    try:
        yield
    finally:
        log.setLevel(before)
        for handler in handlers:
            log.removeHandler(handler)
            handler.close()
