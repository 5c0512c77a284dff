"""Seeded faults on a moving arm. The real driver runs, and the servos' own state judges it."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from monty_ros.actions import TICK, Move
from monty_ros.bodies.hardware.arm import SerialArm
from monty_ros.bodies.hardware.bus import Bus
from monty_ros.bodies.hardware.calibration import RADIANS
from monty_ros.bodies.hardware.control import LONGEST_STEP, PERIOD, Controller
from monty_ros.bodies.hardware.fingertip import Fingertip
from monty_ros.bodies.hardware.packets import SYNC_READ, SYNC_WRITE
from monty_ros.bodies.hardware.registers import TABLES
from monty_ros.bodies.hil.board import Board
from monty_ros.bodies.hil.bus import VirtualBus
from monty_ros.bodies.hil.servos import VirtualServo
from monty_ros.bodies.hil.wire import Wire
from monty_ros.motor.rig import FingerMount, Rig
from monty_ros.motor.safety import SAG
from monty_ros.progress import Progress, quietly

PASSING = "lost", "doubled", "corrupt", "echo", "late"  # the arm may go on after these
LASTING = "unplugged", "silent", "overload", "hot", "reset"  # and must stop after these
BOARD = "board reset", "board hung", "board unplugged", "button"  # and these, the fingertip's
WITH_BOARD = 50  # one fault in so many, as its firmware is slow to simulate
HANG = 0.25  # seconds in one cycle
AT_REST = 30.0  # ticks a second, which leave under half a tick to go


@dataclass
class Faults:
    faults: int = 0
    commands_outside_limits: int = 0  # of joint or step, in what the driver sent
    wrong_positions: int = 0  # accepted, that the servo did not have during that cycle
    hangs: int = 0
    missed_stops: int = 0
    needless_stops: int = 0
    joints_dropped: int = 0  # that lost their torque through no fault of their own
    slowest_stop_ms: float = 0.0  # from a lasting fault until every joint is at rest
    garbled_goals: int = 0  # that passed a servo's checksum
    farthest_astray_degrees: float = 0.0  # of a joint from every goal of the last tick


def rig_with(protocol: str, robot: str = "so101_camera") -> Rig:
    rig = Rig.load(robot)
    return replace(rig, servos=replace(rig.need_servos(), protocol=protocol))


def bench_faults(count: int, seed: int, progress: Progress = quietly) -> dict[str, Faults]:
    with Board(FingerMount()) as board:
        arms = [Trial(rig_with(protocol), seed) for protocol in TABLES]
        fingered = Trial(Rig.load("so101"), seed, board)
        for number in progress(range(1, count + 1), "Faults"):
            (
                arms[(number + number // WITH_BOARD) % 2] if number % WITH_BOARD else fingered
            ).suffer()
    trials = zip([*TABLES, "fingertip"], [*arms, fingered], strict=True)
    return {name: trial.found for name, trial in trials}


class Trial:
    """One arm, which is always on its way somewhere, often beyond its limits."""

    def __init__(self, rig: Rig, seed: int, board: Board | None = None) -> None:
        self.rig, self.board, self.rng, self.found = rig, board, random.Random(seed), Faults()
        self.bus = VirtualBus.of(self.rig)
        self.wire, self.table = Wire(self.bus), TABLES[rig.need_servos().protocol]
        self.arm = SerialArm(Bus(self.wire, self.table), self.rig)
        self.arm.use(self.bus.calibration(self.rig), self.arm.describe(), "of the twin")
        self.servos = dict(zip(self.arm.ids, self.bus.servos, strict=True))
        finger = None
        if board:
            finger = Fingertip(board.port, rig.finger, None, board.clock, board.advance)
        self.controller = Controller(self.arm, finger, self.wire.clock)
        self._aim, self._commanded, self._moved = dict(self.rig.joints), -math.inf, 0.0
        self._sent: list[tuple[float, list[int]]] = []  # goals of the last tick, with their times
        self._had: list[list[int]] = []  # positions of this cycle
        self.wire.on_write, self.wire.on_wait = self._judge_command, self._judge_motion

    def suffer(self) -> None:
        found, kind = self.found, self.rng.choices(PASSING + LASTING, [7] * 5 + [1] * 5)[0]
        kind = self.rng.choice(BOARD) if self.board else kind
        if self.controller.stopped:
            while self.board and self.controller.finger and self.controller.finger.poll():
                self.board.advance(TICK)
            self.controller.enable()
            self._sent = [(self.wire.now, [servo["goal"] for servo in self.bus.servos])]
            self._commanded = -math.inf
            self._cycles(self.rng.randint(3, 8))
        if self.rng.random() < 0.2:
            self._aim = {name: self.rng.uniform(-3.5, 3.5) for name in self.rig.joints}
        victim, start = self.rng.choice(self.bus.servos), self.wire.now
        mend = self._spoil(kind, victim)
        self._cycles(3)
        while kind not in PASSING and self.wire.now < start + 0.15:
            self._cycles(1)
        found.faults += 1
        if kind not in PASSING:
            found.missed_stops += not self.controller.stopped
            found.slowest_stop_ms = max(found.slowest_stop_ms, 1000 * (self._moved - start))
        else:
            found.needless_stops += bool(self.controller.stopped)
        found.joints_dropped += sum(not s["torque"] for s in self.bus.servos if s is not victim)
        mend()

    def _spoil(self, kind: str, victim: VirtualServo) -> Callable[[], object]:
        """Begin a fault. What is returned ends it."""
        wire = self.wire
        if board := self.board:
            begin = {"board reset": board.reset, "board hung": board.hang}
            begin |= {
                "board unplugged": board.unplug,
                "button": partial(setattr, board, "button", True),
            }
            begin[kind]()
            return board.plug if kind != "button" else partial(setattr, board, "button", False)
        if kind == "late":
            wire.delays.append(self.rng.uniform(0.005, 0.045))
        elif kind in ("lost", "doubled", "corrupt"):
            self.rng.choice([wire.inward, wire.outward]).append(partial(self._garble, kind))
        elif kind in ("overload", "hot"):
            name, bad = ("faults", 0x20) if kind == "overload" else ("temperature", 75)
            good, victim[name] = victim[name], bad
            return partial(victim.__setitem__, name, good)
        elif kind == "reset":
            victim.restart()
        else:
            switches = {"echo": (self.bus, "echo"), "unplugged": (wire, "plugged")}
            owner, name = switches.get(kind, (victim, "answers"))
            setattr(owner, name, not (usual := getattr(owner, name)))
            return partial(setattr, owner, name, usual)
        return tuple

    def _garble(self, kind: str, data: bytes) -> bytes:
        at = self.rng.randrange(len(data))
        flipped = bytes((data[at] ^ self.rng.randrange(1, 256),))
        instead = {"lost": b"", "doubled": 2 * data[at : at + 1], "corrupt": flipped}[kind]
        return data[:at] + instead + data[at + 1 :]

    def _cycles(self, count: int) -> None:
        controller, wire = self.controller, self.wire
        for _ in range(count):
            if wire.now > self._commanded + TICK - PERIOD:
                self._commanded = wire.now
                controller.command(Move(self._aim, 1.0))
            start, before = wire.now, controller.positions
            self._had = [[servo.position for servo in self.bus.servos]]
            if self.board:
                self.board.advance(PERIOD)
            controller.cycle()
            self.found.hangs += wire.now - start > HANG
            for (name, q), had in zip(
                controller.positions.items(), zip(*self._had, strict=True), strict=True
            ):
                if q != before[name]:
                    self.found.wrong_positions += all(q != self.arm.radians(name, t) for t in had)
            wire.wait(max(start + PERIOD - wire.now, PERIOD / 10))

    def _judge_command(self, data: bytes) -> None:
        (packet,), goal = self.table.framing.scan(data).packets, self.table["goal"]
        self._had.append([servo.position for servo in self.bus.servos])
        if packet.code != SYNC_WRITE:
            if packet.code == SYNC_READ and self._sent and not self.controller.stopped:
                self.found.garbled_goals += any(
                    servo["speed_limit"] and all(servo["goal"] != old[i] for _, old in self._sent)
                    for i, servo in enumerate(self.bus.servos)
                )
            return
        entries = packet.data[2 * self.table.framing.word :]
        goals = [
            goal.decode(entries, goal.address - at) for at in range(1, len(entries), goal.size + 1)
        ]
        # A stop may take a goal back towards its joint.
        most = SAG if self.controller.stopped else self.rig.speeds.max() * LONGEST_STEP
        q = self.rig.ordered(
            {n: self.arm.radians(n, t) for n, t in zip(self.servos, goals, strict=True)}
        )
        beyond = np.maximum(self.rig.tree.lower - q, q - self.rig.tree.upper).max() > RADIANS
        step = max(abs(new - old) for new, old in zip(goals, self._sent[-1][1], strict=True))
        self.found.commands_outside_limits += bool(beyond or step > most / RADIANS + 1)
        self._sent.append((self.wire.now, goals))
        while self._sent[1][0] < self.wire.now - TICK:
            del self._sent[0]

    def _judge_motion(self) -> None:
        for i, servo in enumerate(self.bus.servos if self._sent else ()):
            if abs(servo.pace) > AT_REST:
                self._moved, goals = self.wire.now, [sent[i] for _, sent in self._sent]
                astray = max(min(goals) - servo.position, servo.position - max(goals))
                worst = max(self.found.farthest_astray_degrees, math.degrees(astray * RADIANS))
                self.found.farthest_astray_degrees = worst
