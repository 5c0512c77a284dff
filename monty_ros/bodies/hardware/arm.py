"""An arm of serial servos, in joints and radians. Only `Controller` should move it."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from monty_ros.bodies.hardware.bus import TRIES, Bus, BusError
from monty_ros.bodies.hardware.calibration import (
    MULTI_TURN,
    RADIANS,
    RECALIBRATE,
    Calibration,
    JointRange,
    find_calibrations,
    read_calibration,
)
from monty_ros.bodies.hardware.registers import TICKS
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Rig
from monty_ros.motor.safety import SAG, ServoState

STATE = "speed_limit", "goal", "position", "load", "voltage", "temperature"  # one block, in both
STORED = "homing_offset", "range_min", "range_max"
HEADROOM = 1.25  # of a servo's own speed limit over the rig's, so that it can catch up
LEAST_VOLTAGE = 30  # at which a servo can answer: below it, the reply's bytes have slipped
AGREE = 8  # ticks between two readings of a joint at rest
TIMED_PROFILE, MULTI_TURN_PHASE = 0x04, 0x10  # bits of drive_mode and of phase
UNCALIBRATED = (
    "This rig takes the servos' own zeros (`calibrated: false`), so it has no use for a "
    "calibration of its joints, and each servo's homing offset must be 0."
)


class ServoInfo(NamedTuple):
    joint: str
    id: int
    model: str
    firmware: str
    volts: float
    temperature: int  # °C
    faults: tuple[str, ...]
    torque: bool
    position: int  # ticks, as are the rest
    homing_offset: int
    range_min: int
    range_max: int

    def __str__(self) -> str:
        faults = f"{' and '.join(self.faults)} fault" if self.faults else "no fault"
        return f"{self.joint} (servo {self.id}): {self.volts} V, firmware {self.firmware}, {faults}"


class SerialArm:
    """It writes nothing until `engage`. Joints that the rig does not move are held still."""

    def __init__(self, bus: Bus, rig: Rig) -> None:
        self.bus, self.rig, self.servos = bus, rig, rig.need_servos()
        self.ids = self.servos.ids
        self.calibration: Calibration = {}
        self.calibration_file: Path | None = None
        self._scales: dict[str, tuple[float, float]] = {}  # the tick at zero, and radians a tick
        self._goals: dict[str, int] = {}  # that were last sent
        speeds = dict.fromkeys(self.ids, rig.limits.joint_speed) | rig.named(rig.speeds)
        unit = RADIANS * bus.table.speed_unit
        self._speeds = {name: math.ceil(HEADROOM * speed / unit) for name, speed in speeds.items()}

    @classmethod
    def open(cls, port: str | Path, rig: Rig, patience: float | None = None) -> "SerialArm":
        servos = rig.need_servos()
        return cls(Bus.open(port, servos.protocol, servos.baud, patience or servos.patience), rig)

    def __enter__(self) -> "SerialArm":
        return self

    def __exit__(self, *_: object) -> None:
        """The torque stays as it is, so that the arm does not drop."""
        self.bus.port.close()

    def describe(self) -> list[ServoInfo]:
        """Every servo. It needs no calibration."""
        found = self.bus.find(self.ids.values())
        if missing := [f"{id} ({name})" for name, id in self.ids.items() if id not in found]:
            raise BusError(
                f"No sound answer comes from servo {', '.join(missing)}. Check the arm's power, "
                f"its cables and its baud rate of {self.servos.baud}. New servos all have the ID "
                "1, and duplicate IDs garble replies: give each its own, one at a time."
            )
        return [self._describe(name, id) for name, id in self.ids.items()]

    def load_calibration(self, given: str | Path | None = None) -> "SerialArm":
        """Take the file that is given, or else whichever of LeRobot's the servos agree with."""
        infos, reasons = self.describe(), []
        if not self.servos.calibrated:
            held = {i.joint: JointRange(i.id, 0, 0, i.range_min, i.range_max) for i in infos}
            if given or any(info.homing_offset for info in infos):
                raise MontyError(UNCALIBRATED)
            self.use(held, infos, "of the maker")
            return self
        for path in find_calibrations(given):
            try:
                self.use(read_calibration(path, self.rig), infos, str(path))
            except MontyError as error:
                reasons.append(str(error))
            else:
                self.calibration_file = path
                return self
        raise MontyError(" ".join(reasons[:3]))

    def use(self, calibration: Calibration, infos: list[ServoInfo], source: str) -> None:
        for info in infos:
            for field in STORED:
                held, filed = getattr(info, field), getattr(calibration[info.joint], field)
                if held != filed:
                    raise MontyError(
                        f"The calibration {source} is not this arm's: the {field} of {info.joint} "
                        f"is {filed} there, and {held} in the servo. {RECALIBRATE}"
                    )
        self.calibration = calibration
        for name, joint in calibration.items():
            step = self.servos.signs.get(name, 1) * RADIANS
            middle = (sum(joint[3:]) if self.servos.calibrated else TICKS - 1) / 2
            self._scales[name] = middle - self.servos.offsets.get(name, 0) / step, step

    def radians(self, name: str, tick: float) -> float:
        zero, step = self._scales[name]
        return (tick - zero) * step

    def limits(self) -> dict[str, tuple[float, float]]:
        """Of each calibrated range, in radians."""
        ends = {n: [self.radians(n, tick) for tick in j[3:]] for n, j in self.calibration.items()}
        return {name: (min(both), max(both)) for name, both in ends.items()}

    def read(self) -> dict[str, ServoState]:
        """One try. Servos that give no sound answer are left out."""
        answers, states = self.bus.read_all([*self.ids.values()], *STATE), {}
        for name, id in self.ids.items():
            if id not in answers or answers[id].values["voltage"] < LEAST_VOLTAGE:
                continue
            error, values = answers[id]
            faults = self._faults(id, error) if error else ()
            if not 0 <= values["position"] < TICKS:
                faults += (f"a position of {values['position']}, beyond one turn",)
            if self._goals and values["speed_limit"] != self._speeds[name]:
                faults += ("a restart, as when its power dips",)
            states[name] = ServoState(
                self.radians(name, values["position"]),
                values["goal"] == self._goals.get(name, values["goal"]),
                abs(values["load"]) / 1000,
                values["temperature"],
                faults,
            )
        return states

    def positions(self) -> dict[str, float]:
        """Of an arm at rest, in radians. With the torque off, it shows whether zero is right."""
        return {name: self.radians(name, self._rest(name)) for name in self.ids}

    def engage(self) -> dict[str, float]:
        """Switch the torque on with no jump, and return where each joint is held.

        A Feetech switches on at any goal, and goes to its nearest limit if the goal is past one.
        So every servo is checked before any is written to.
        """
        self._goals, infos = {}, self.describe()
        if any(info.faults for info in infos):
            raise MontyError(
                f"A servo has a fault, so the arm stays as it is. {'; '.join(map(str, infos))}. "
                "Check that the supply suits the servos, and switch it off and on."
            )
        self.use(self.calibration, infos, "in use")
        for name, id in self.ids.items():
            self._check_mode(name, id)
            self._start(name, id)
        goals = {}
        for name, id in self.ids.items():
            if "watchdog" in self.bus.table.registers:  # once tripped, it would refuse goals
                self.bus.write(id, "watchdog", 0)
            self.bus.write(id, "acceleration", self.bus.table.acceleration)
            self.bus.write(id, "speed_limit", self._speeds[name])
            goals[name] = self._start(name, id)
            self.bus.write(id, "goal", goals[name])
            self.bus.write(id, "torque", 1)
        self._goals = goals
        return {name: self.radians(name, goal) for name, goal in goals.items()}

    def send(self, positions: Mapping[str, float]) -> None:
        """Goals for an arm that is engaged. The other joints' goals are sent again."""
        if not self._goals:
            raise MontyError("The arm is not enabled.")
        for name, position in positions.items():
            (zero, step), joint = self._scales[name], self.calibration[name]
            tick = round(zero + position / step)
            self._goals[name] = min(max(tick, joint.range_min), joint.range_max)
        self.bus.write_all("goal", {self.ids[name]: goal for name, goal in self._goals.items()})

    def disengage(self) -> None:
        """Send no more goals. The servos go on holding their last."""
        self._goals = {}

    def relax(self) -> None:
        """Switch the torque off. The arm drops, unless somebody holds it."""
        self.disengage()
        for id in self.ids.values():
            self.bus.write(id, "torque", 0)

    def store(self, calibration: Calibration) -> None:
        """Write offsets and ranges into the servos, to last. The torque must be off."""
        if not self.servos.calibrated:
            raise MontyError(UNCALIBRATED)
        if held := [
            name for name in calibration if self.bus.read(self.ids[name], "torque")["torque"]
        ]:
            raise MontyError(f"The torque of {held[0]} is on, and a new offset would move it.")
        feetech = "lock" in self.bus.table.registers
        for name, joint in calibration.items():
            id = self.ids[name]
            if feetech:
                self.bus.write(id, "lock", 0)
                self.bus.write(id, "phase", self.bus.read(id, "phase")["phase"] & ~MULTI_TURN_PHASE)
            for field in STORED:
                self.bus.write(id, field, getattr(joint, field))
            if feetech:
                self.bus.write(id, "lock", 1)

    def _describe(self, name: str, id: int) -> ServoInfo:
        table = self.bus.table
        versions = [field for field in table.registers if field.startswith("firmware")]
        values = self.bus.read(id, "model", *versions, *STORED)
        values |= self.bus.read(id, "torque", "faults", *STATE)
        return ServoInfo(
            name,
            id,
            table.models.get(values["model"], f"model {values['model']}"),
            ".".join(str(values[field]) for field in versions),
            values["voltage"] / 10,
            values["temperature"],
            table.name_faults(values["faults"]),
            bool(values["torque"]),
            values["position"],
            *(values[field] for field in STORED),
        )

    def _faults(self, id: int, error: int) -> tuple[str, ...]:
        """A Feetech's error byte holds them. A Dynamixel's only says that there are some."""
        if self.servos.protocol == "dynamixel":
            answers = self.bus.read_all([id], "faults")
            error = answers[id].values["faults"] if answers else 0
        return self.bus.table.name_faults(error) or ("an alert",)

    def _check_mode(self, name: str, id: int) -> None:
        table = self.bus.table
        values = self.bus.read(id, *{"mode", "drive_mode"} & table.registers.keys())
        if (
            values["mode"] not in table.position_modes
            or values.get("drive_mode", 0) & TIMED_PROFILE
        ):
            raise MontyError(
                f"{name} is not set to hold a position at a limited speed. With its maker's tool, "
                f"set its mode to {table.position_modes[0]} and any drive mode to 0."
            )

    def _rest(self, name: str) -> int:
        """Its position in ticks, once two readings agree."""
        tick = None
        for _ in range(2 * TRIES):
            last, tick = tick, self.bus.read(self.ids[name], "position")["position"]
            if last is not None and abs(tick - last) <= AGREE:
                if not 0 <= tick < TICKS:
                    raise MontyError(f"{name} reads {tick}, beyond one turn. {MULTI_TURN}")
                return tick
        raise MontyError(f"{name} is moving. Let the arm come to rest.")

    def _start(self, name: str, id: int) -> int:
        """The first goal: where it is or, if it already sags below a goal, that goal."""
        tick, joint = self._rest(name), self.calibration[name]
        held = self.bus.read(id, "torque", "goal")
        start = (
            held["goal"] if held["torque"] and abs(held["goal"] - tick) * RADIANS < SAG else tick
        )
        if not joint.range_min <= start <= joint.range_max:
            raise MontyError(
                f"{name} is at {tick}, outside its range of {joint.range_min} to "
                f"{joint.range_max}. Move it into its range by hand, and enable again."
            )
        return start
