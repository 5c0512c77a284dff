"""Finding each joint's range, and so its zero, while a person moves it from end to end."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import median_filter

from monty_ros.bodies.hardware import saved
from monty_ros.bodies.hardware.arm import UNCALIBRATED, SerialArm, ServoInfo
from monty_ros.bodies.hardware.calibration import (
    RADIANS,
    Calibration,
    JointRange,
    check_calibration,
)
from monty_ros.bodies.hardware.registers import TICKS
from monty_ros.calibration.person import Person, Terminal, wait_for
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Rig

PATIENCE = 0.5  # seconds for a servo's reply: no motor waits on it
MIDDLE = TICKS // 2
LEAST_TRAVEL = 200  # ticks
TREMOR = 100  # ticks that an arm in somebody's hand may move while its servos are written to


@dataclass(frozen=True)
class JointFit:
    travel_degrees: float
    residual_degrees: float | None  # over the URDF's travel. Zero may be off by half of it
    homing_offset: int
    range_min: int
    range_max: int


@dataclass(frozen=True)
class JointsFit:
    joints: dict[str, JointFit]
    file: str


def calibrate_joints(
    robot: str | Path, port: str | Path, person: Person | None = None
) -> JointsFit:
    """Centre each joint's range on its encoder, and save that in the servos and in a file."""
    rig, person = Rig.load(robot), person or Terminal()
    if not rig.need_servos().calibrated:
        raise MontyError(UNCALIBRATED)
    with SerialArm.open(port, rig, PATIENCE) as arm:
        infos = arm.describe()
        let_go(arm, person)
        spinning = " and ".join(arm.servos.full_turn)
        if spinning:
            wait_for(person, f"Turn {spinning} to zero, as the URDF has it.")
        zeros = _positions(arm)
        sweeps = {name: [tick] for name, tick in zeros.items()}
        others = f"every joint but {spinning}" if spinning else "every joint"
        for _ in person.ask(f"Move {others} to both ends of its travel."):
            answers = arm.bus.read_all([*arm.ids.values()], "position")
            for name, id in arm.ids.items():
                if id in answers:
                    sweeps[name].append(answers[id].values["position"])
        calibration = {info.joint: _centred(arm, info, sweeps[info.joint]) for info in infos}
        check_calibration(calibration, rig)
        before = {info.joint: JointRange(info.id, 0, *info[-3:]) for info in infos}
        try:
            _store(arm, before, calibration)
            file = saved.save(robot, "joints", {n: j._asdict() for n, j in calibration.items()})
        except BaseException:
            arm.store(before)  # so that the file which did fit the servos still does
            raise
    if saved.file(robot, "hand-eye").exists():
        person.tell("The joints have new zeros, so run `monty calibrate hand-eye` again.")
    spans = {joint.name: joint.upper - joint.lower for joint in rig.moving}
    fits = {}
    for name, (*_, offset, low, high) in calibration.items():
        travel, known = (high - low) * RADIANS, name in spans and name not in arm.servos.full_turn
        residual = math.degrees(travel - spans[name]) if known else None
        fits[name] = JointFit(math.degrees(travel), residual, offset, low, high)
    return JointsFit(fits, str(file))


def relax(robot: str | Path, port: str | Path, person: Person | None = None) -> None:
    """Let go of an arm that a run has left holding itself up."""
    with SerialArm.open(port, Rig.load(robot), PATIENCE) as arm:
        let_go(arm, person or Terminal())


def let_go(arm: SerialArm, person: Person) -> None:
    """Switch the torque off, but not before somebody has the arm's weight."""
    if any(info.torque for info in arm.describe()):
        wait_for(person, "Hold the arm: its motors are about to let go.")
        arm.relax()


def _positions(arm: SerialArm) -> dict[str, int]:
    return {name: arm.bus.read(id, "position")["position"] for name, id in arm.ids.items()}


def _centred(arm: SerialArm, info: ServoInfo, ticks: list[int]) -> JointRange:
    """Travel is followed across the encoder's 4095/0, wherever the old offset has put that."""
    middle, low, high = ticks[0], 0, TICKS - 1
    if info.joint not in arm.servos.full_turn:
        # A lone wild reading, as can pass a Feetech's checksum, must not set an end.
        path = median_filter(np.unwrap(ticks, period=TICKS), 3, mode="nearest")
        first, last = round(path.min()), round(path.max())
        if not LEAST_TRAVEL <= last - first < TICKS - 1:
            raise MontyError(
                f"{info.joint} moved by {math.degrees((last - first) * RADIANS):.0f} degrees, so "
                "nothing was changed. Move it to both its ends or, if it has none, list it under "
                "servos.full_turn in the rig."
            )
        middle = (first + last + 1) // 2
        low, high = first - middle + MIDDLE, last - middle + MIDDLE
    offset = info.homing_offset + arm.bus.table.offset_sign * (MIDDLE - middle)
    return JointRange(info.id, 0, max(_within_half_a_turn(offset), 1 - MIDDLE), low, high)


def _store(arm: SerialArm, old: Mapping[str, JointRange], new: Calibration) -> None:
    """And see that each servo applies its offset: some ignore one that they think too large."""
    before = _positions(arm)
    arm.store(new)
    for name, tick in _positions(arm).items():
        shift = arm.bus.table.offset_sign * (new[name].homing_offset - old[name].homing_offset)
        if abs(_within_half_a_turn(tick - before[name] - shift)) > TREMOR:
            raise MontyError(
                f"{name} moved, or ignores a homing offset of {new[name].homing_offset}, so "
                "nothing was changed. Keep the arm still after the last Enter. If it was still, "
                "fit that servo's horn nearer to the middle of its turn."
            )


def _within_half_a_turn(ticks: int) -> int:
    return (ticks + MIDDLE) % TICKS - MIDDLE
