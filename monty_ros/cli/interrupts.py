"""Ctrl-C that always gets through: trimesh can swallow it, and Numba can make it a SystemError."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

AGAIN = 0.2  # seconds until it is raised anew
SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGALRM


@contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C or SIGTERM leaves the block as a KeyboardInterrupt, and never cuts its clean-up."""
    handlers = {number: signal.signal(number, _interrupt) for number in SIGNALS}
    try:
        yield
    except Exception:
        if any(signal.getitimer(signal.ITIMER_REAL)):
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _interrupt(*_: object) -> None:
    signal.setitimer(signal.ITIMER_REAL, AGAIN, AGAIN)
    if sys.exc_info()[0] is None:
        raise KeyboardInterrupt
