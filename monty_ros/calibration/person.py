"""Whoever holds the robot while it is calibrated."""

import os
import select
import sys
import termios
from collections.abc import Iterator
from typing import Protocol

from monty_ros.errors import MontyError

PERIOD = 0.01  # seconds between samples
LONGEST = 60_000  # samples in one task: ten minutes


class Person(Protocol):
    def tell(self, news: str, /) -> None: ...

    def ask(self, task: str, /) -> Iterator[object]:
        """Set a task, and yield whenever a sample should be taken, until it is done."""


def wait_for(person: Person, task: str) -> None:
    for _ in person.ask(task):
        pass


class Terminal:
    """A person who presses Enter when each task is done."""

    def tell(self, news: str) -> None:
        print(news, file=sys.stderr, flush=True)

    def ask(self, task: str) -> Iterator[None]:
        if os.isatty(0):  # an Enter too many must not let go of an arm that nobody holds yet
            termios.tcflush(0, termios.TCIFLUSH)
        self.tell(f"{task} Then press Enter.")
        for _ in range(LONGEST):
            if select.select([0], [], [], PERIOD)[0]:
                if not (key := os.read(0, 1)):
                    raise MontyError("Calibration needs somebody to press Enter. Use a terminal.")
                if key == b"\n":
                    return
            yield
        raise MontyError("Nobody pressed Enter for ten minutes. Start again.")
