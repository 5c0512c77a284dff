"""Seeded faults between the fingertip's compiled firmware and its driver."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from monty_ros.bodies.hardware.fingertip import Fingertip
from monty_ros.bodies.hardware.fingertip_frames import Frame, Parser
from monty_ros.bodies.hil.board import Board
from monty_ros.progress import Progress, quietly

PERIOD = 0.01  # seconds between polls, as in the control loop
RECOVERY = 100  # polls in which the link must be back, once the fault is over
# A line's faults spoil one to three periods. The others must stop the robot.
LINE = "lost", "doubled", "corrupt", "noise", "repeated"
STOPS = "silent", "garbled", "unplugged", "reset", "hung", "button"
CHANCES = np.array([16] * len(LINE) + [2, 2, 1, 2, 2, 2]) / 91


@dataclass(frozen=True)
class LinkFaults:
    faults: int
    stops_due: int
    stops_missed: int
    slowest_stop_ms: float  # of simulated time
    wrong_frames: int  # accepted, and never sent
    taps_asked: int
    taps: int
    unasked_taps: int
    longest_tap_ms: float
    never_recovered: int


class Trial:
    def __init__(self, board: Board, finger: Fingertip, rng: np.random.Generator) -> None:
        self.board, self.finger, self.rng = board, finger, rng
        self.fault, self.wrong = "", 0
        self._spy, self._sent = Parser(), deque[Frame](maxlen=100)
        self._spy.feed(board.said)
        board.mangle = self._spoil

    def poll(self) -> str | None:
        before = self.finger.frame
        self.board.advance(PERIOD)
        self._sent += self._spy.feed(self.board.said)
        reason = self.finger.poll()
        self.wrong += self.finger.frame != before and self.finger.frame not in self._sent
        return reason

    def suffer(self, fault: str) -> float | None:
        """The seconds until the driver gave a reason to stop, if it did."""
        board, start, stopped = self.board, self.board.clock(), None
        begin: dict[str, Callable[[], None]] = {
            "unplugged": board.unplug,
            "reset": board.reset,
            "hung": board.hang,
            "button": partial(setattr, board, "button", True),
        }
        self.fault = fault
        if fault in begin:
            begin[fault]()
        for _ in range(self.rng.integers(1, 4) if fault in LINE else 20):
            if self.poll():
                stopped = board.clock() - start
                break
        self.fault, board.button = "", False
        board.plug()
        return stopped

    def recover(self) -> bool:
        frames = self.finger.frames
        return any(not self.poll() and self.finger.frames > frames for _ in range(RECOVERY))

    def _spoil(self, data: bytes) -> bytes:
        rng = self.rng
        at, size = rng.integers(len(data) + 1), rng.choice([1, 1, 2, 5, 40])
        head, part, tail = data[:at], data[at : at + size], data[at + size :]
        match self.fault:
            case "lost":
                return head + tail
            case "doubled":
                return head + part + part + tail
            case "corrupt":
                return head + bytes(byte ^ int(rng.integers(1, 256)) for byte in part) + tail
            case "noise":
                return head + rng.bytes(size) + part + tail
            case "repeated":
                return data + data
            case "garbled":
                return rng.bytes(len(data))
        return b"" if self.fault == "silent" else data


def bench_link(faults: int = 10_000, seed: int = 0, progress: Progress = quietly) -> LinkFaults:
    """Now and then a tap is asked for, just as a fault begins."""
    rng, stops = np.random.default_rng(seed), []
    asked = unasked = lost = 0
    longest = 0.0
    with (
        Board(rng=rng.spawn(1)[0]) as board,
        Fingertip(board.port, None, board.calibration, board.clock, board.advance) as finger,
    ):
        trial, allowed, until, since = Trial(board, finger, rng), 0, 0.0, 0.0
        for fault in progress(rng.choice([*LINE, *STOPS], faults, p=CHANCES).tolist(), "Faults"):
            if board.clock() > until + 0.2:
                longest, since = max(longest, board.energised - since), board.energised
                asked, allowed, until = asked + 1, board.pulses + 1, board.clock() + 0.11
                finger.tap()
            elif board.clock() > until:
                allowed = board.pulses
            stopped = trial.suffer(fault)
            if fault in STOPS:
                stops.append(np.inf if stopped is None else stopped)
            lost += not trial.recover()
            unasked, allowed = unasked + max(board.pulses - allowed, 0), max(allowed, board.pulses)
    missed, slowest = int(np.isinf(stops).sum()), 1000 * max(stops, default=0)
    return LinkFaults(
        faults,
        len(stops),
        missed,
        slowest,
        trial.wrong,
        asked,
        board.pulses,
        unasked,
        1000 * longest,
        lost,
    )
