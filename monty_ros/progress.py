"""How long work tells its caller that it is getting on."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cache
from typing import Protocol, TypeVar

from numba.core import event

T = TypeVar("T")


class Progress(Protocol):
    """Passes items through, and counts them. Those that have no length come with a `total`."""

    def __call__(self, items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]: ...


def quietly(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    return items


def on_compiling(callback: Callable[[], None]) -> AbstractContextManager[object]:
    """Within it, the first kernel that is not in the cache calls back before it is compiled."""
    once = cache(callback)

    class Listener(event.Listener):
        def on_start(self, event: object) -> None:
            once()

        def on_end(self, event: object) -> None:
            pass

    listening: AbstractContextManager[object] = event.install_listener("numba:compile", Listener())
    return listening
