"""The log, as the settings `log.*` would have it. Programs that import us keep their own."""

import logging
from collections.abc import Callable
from contextlib import suppress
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


def start_logging(name: str, say: Callable[[str], object] | None = None) -> None:
    """To NAME.log in the log's folder, and to `say`."""
    log = logging.getLogger("monty_ros")
    log.setLevel(config("log.level").upper())
    for old in [handler for handler in log.handlers if isinstance(handler, _Echo | _File)]:
        log.removeHandler(old)
        old.close()
    if say:
        log.addHandler(_Echo(say))
    if folder := config("log.folder"):
        path = data_directory() / Path(folder).expanduser() / f"{name}.log"
        file = _File(path, "a", MAX_BYTES, 3, "utf-8", delay=True, errors="backslashreplace")
        file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
        log.addHandler(file)
