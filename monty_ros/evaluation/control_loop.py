"""How fast the control loop goes round, in real time, through a pseudo-terminal."""

import math
import time
from dataclasses import dataclass

import numpy as np

from monty_ros.actions import TICK, Move
from monty_ros.bodies.hardware.arm import SerialArm
from monty_ros.bodies.hardware.control import Controller
from monty_ros.bodies.hardware.registers import TABLES
from monty_ros.bodies.hil.bus import VirtualBus
from monty_ros.bodies.hil.wire import BYTE
from monty_ros.evaluation.faults import rig_with


@dataclass(frozen=True)
class Timing:
    servos: int
    hertz: float
    period_p99_ms: float
    cycle_median_ms: float  # with the virtual servos' own work
    cycle_p99_ms: float
    wire_ms: float  # that a cycle's bytes would add at 1 Mbaud: a pseudo-terminal takes none


class _Counted(VirtualBus):
    carried = 0  # bytes

    def receive(self, data: bytes) -> bytes:
        replies = super().receive(data)
        self.carried += len(data + replies)
        return replies


class _Timed(Controller):
    spans: list[tuple[float, float]]

    def cycle(self) -> None:
        start = time.perf_counter()
        super().cycle()
        self.spans.append((start, time.perf_counter()))


def bench_control(seconds: float) -> dict[str, Timing]:
    return {protocol: _time(protocol, seconds) for protocol in TABLES}


def _time(protocol: str, seconds: float) -> Timing:
    """Every joint swings all the while, so each cycle both writes and reads."""
    rig = rig_with(protocol)
    bus = _Counted(VirtualBus.of(rig).servos)
    with bus.terminal(real_time=True) as port, SerialArm.open(port, rig, patience=1) as arm:
        arm.use(bus.calibration(rig), arm.describe(), "of the twin")
        controller = _Timed(arm)
        controller.spans = []
        controller.enable()
        bus.carried = 0
        with controller.running():
            for tick in range(math.ceil(seconds / TICK)):
                controller.command(Move(rig.named(rig.home + 0.3 * math.sin(tick / 4)), 1.0))
                time.sleep(0.9 * TICK)
    starts, ends = 1000 * np.array(controller.spans).T
    periods, cycles = np.diff(starts), ends - starts
    return Timing(
        len(bus.servos),
        float(1000 / periods.mean()),
        float(np.percentile(periods, 99)),
        float(np.median(cycles)),
        float(np.percentile(cycles, 99)),
        1000 * BYTE * bus.carried / len(starts),
    )
