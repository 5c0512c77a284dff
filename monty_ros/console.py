"""The user's hold on a running AI: signals, and on a terminal a status line and the keys."""

import codecs
import logging
import os
import select
import signal
import sys
import termios
import threading
import tty
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TextIO

from monty_ros.errors import MontyError

log = logging.getLogger(__name__)

SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
PROMPT = ":"
HINT = f"any key stops, {PROMPT} gives a job"
RUB_OUT = "\x7f\b"


class Console:
    """Outside the main thread it does nothing, as signals and the terminal are not its own."""

    def __init__(self, stop: Callable[[], object], command: Callable[[str], object]) -> None:
        self._stop, self._command = stop, command
        self.signal: int | None = None  # that asked it to stop
        self._status = ""
        self._typed: str | None = None  # since the prompt
        self._keys: int | None = None  # the terminal's descriptor
        self._decode = codecs.getincrementaldecoder("utf-8")("ignore").decode
        self._ending = False

    @contextmanager
    def attached(self) -> Iterator[None]:
        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in SIGNALS:
                    if signal.getsignal(number) not in (signal.SIG_IGN, None):  # as under nohup
                        stack.callback(signal.signal, number, signal.signal(number, self._take))
                if _is_ours(sys.stderr):
                    self._show(stack)
                    if _is_ours(sys.stdin):
                        self._listen(stack)
            yield

    def update(self, status: str) -> None:
        """Call it each tick."""
        self._status = status
        if self._keys is not None and select.select([self._keys], [], [], 0)[0]:
            for key in self._decode(os.read(self._keys, 1024)):
                self._press(key)

    def end(self) -> None:
        """From now on no signal interrupts, as it is saving."""
        self._ending = True

    def _take(self, number: int, _: object) -> None:
        again, self.signal = self.signal is not None, number
        self._stop()
        if again and not self._ending:  # the tick is a long one
            self._ending = True
            raise KeyboardInterrupt

    def _press(self, key: str) -> None:
        if self._typed is None:
            if key == PROMPT:
                self._typed = ""
            else:
                self._stop()
        elif key in "\r\n":
            text, self._typed = self._typed, None
            try:
                if text.strip():
                    self._command(text)
            except MontyError as error:
                log.warning("%s", error)
        elif key in RUB_OUT:
            self._typed = self._typed[:-1]
        elif key.isprintable():
            self._typed += key

    def _show(self, stack: ExitStack) -> None:
        import rich.console
        from rich.live import Live
        from rich.text import Text

        def line() -> Text:
            typed = self._typed
            text = f"{self._status} | {HINT}" if typed is None else f"{PROMPT}{typed}_"
            return Text(text, no_wrap=True, overflow="ellipsis")

        live = Live(
            console=rich.console.Console(
                stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True
            ),
            get_renderable=line,
            refresh_per_second=8,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),  # so that Results scroll above it
        )
        live.start()
        stack.callback(_unless_hung_up, live.stop)

    def _listen(self, stack: ExitStack) -> None:
        keys = self._keys = sys.stdin.fileno()
        usual = termios.tcgetattr(keys)
        stack.callback(_unless_hung_up, lambda: termios.tcsetattr(keys, termios.TCSAFLUSH, usual))
        tty.setcbreak(keys)


def _unless_hung_up(restore: Callable[[], object]) -> None:
    with suppress(OSError, termios.error):
        restore()


def _is_ours(stream: TextIO | None) -> bool:
    """A terminal that this process has in the foreground. One in the background would be halted."""
    try:
        return stream is not None and os.tcgetpgrp(stream.fileno()) == os.getpgrp()
    except (OSError, ValueError):
        return False
