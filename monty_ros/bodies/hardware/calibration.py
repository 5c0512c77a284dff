"""LeRobot's calibration files. A joint's zero is the middle of its range."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from monty_ros.bodies.hardware.registers import TABLES, TICKS
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Rig

RADIANS = math.tau / (TICKS - 1)  # a tick, as LeRobot counts it
MAX_BYTES = 100_000
SPAN = 0.7, 1.3  # what a range may be, as a share of the URDF's
RECALIBRATE = "Run `monty calibrate joints`, or LeRobot's calibration."
MULTI_TURN = "Check that the servo's multi-turn feedback is off."


class JointRange(NamedTuple):
    """In ticks. The servo holds the last three too, and applies the offset itself."""

    id: int
    drive_mode: int
    homing_offset: int
    range_min: int
    range_max: int


Calibration = dict[str, JointRange]


def lerobot_folder() -> Path:
    """Where LeRobot keeps robots' calibrations, in a folder for each kind of robot."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    for name, below in ("HF_HOME", "lerobot"), ("HF_LEROBOT_HOME", "calibration"):
        home = Path(os.environ.get(name) or home, below)
    return Path(os.environ.get("HF_LEROBOT_CALIBRATION") or home, "robots").expanduser()


def find_calibrations(given: str | Path | None = None) -> list[Path]:
    """The file that is given, or LeRobot's with that id, or else all of LeRobot's."""
    if given and (path := Path(given).expanduser()).is_file():
        return [path]
    found = sorted(lerobot_folder().glob("*/*.json"))
    if not (found := [path for path in found if not given or str(given) in (path.stem, path.name)]):
        what = f"calibration {given}, as a file or" if given else "calibration"
        raise MontyError(f"There is no {what} in {lerobot_folder()}. {RECALIBRATE}")
    return found


def read_calibration(path: Path, rig: Rig) -> Calibration:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES} bytes.")
        joints = json.loads(path.read_bytes())
        if not isinstance(joints, dict):
            raise ValueError("it does not hold joints by name.")
        calibration = {name: _joint(name, joints.get(name)) for name in rig.need_servos().ids}
        check_calibration(calibration, rig)
    except (OSError, ValueError, RecursionError, MontyError) as error:
        raise MontyError(f"Cannot use the calibration {path}: {error}") from error
    return calibration


def check_calibration(calibration: Mapping[str, JointRange], rig: Rig) -> None:
    servos = rig.need_servos()
    spans = {joint.name: (joint.upper - joint.lower) / RADIANS for joint in rig.moving}
    for name, (id, _, offset, low, high) in calibration.items():
        if id != servos.ids[name]:
            raise MontyError(f"{name} is servo {id}, and in the rig it is {servos.ids[name]}.")
        if abs(offset) > (most := TABLES[servos.protocol].largest_offset):
            raise MontyError(f"{name} has a homing_offset of {offset}, over {most}. {MULTI_TURN}")
        if not 0 <= low < high < TICKS:
            raise MontyError(
                f"{name} has a range of {low} to {high}, not in one turn. {MULTI_TURN}"
            )
        share = (high - low) / spans.get(name, high - low)
        if name not in servos.full_turn and not SPAN[0] <= share <= SPAN[1]:
            cause = "crossed the encoder's 4095/0" if share > 1 else "did not reach both its ends"
            raise MontyError(
                f"{name} has a range of {high - low} ticks, and in the URDF {spans[name]:.0f}. "
                f"It may have {cause}. {RECALIBRATE}"
            )


def _joint(name: str, fields: object) -> JointRange:
    if not isinstance(fields, dict):
        raise ValueError(f"it has no joint {name}.")
    if bad := [field for field in JointRange._fields if type(fields.get(field)) is not int]:
        raise ValueError(f"{name} needs a whole number for its {bad[0]}.")
    return JointRange(*(fields[field] for field in JointRange._fields))
