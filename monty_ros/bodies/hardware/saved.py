"""What `monty calibrate` has saved for a rig. Only real hardware uses it."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from monty_ros.bodies.hardware.calibration import Calibration, JointRange
from monty_ros.bodies.hardware.fingertip import TaxelCalibration
from monty_ros.bodies.hardware.fingertip_frames import TAXELS
from monty_ros.components.settings import data_directory
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Rig, Triple

FURTHEST_ZERO = 0.2  # radians by which hand-eye may move a joint's zero
STALE = (
    "The joints have been calibrated since hand-eye was, or this is another arm, so the camera's "
    "place is not known. Run `monty calibrate hand-eye` again, with --port."
)


def file(robot: str | Path, what: str) -> Path:
    """Where a rig's `joints`, `hand-eye` or `taxels` are kept. It may not exist."""
    return data_directory() / "calibration" / Path(robot).stem / f"{what}.json"


def joints(robot: str | Path) -> Path | None:
    """In LeRobot's format."""
    return path if (path := file(robot, "joints")).exists() else None


def rig(robot: str | Path) -> Rig:
    """The rig, with the camera's mount and the joints' zeros that hand-eye found, if it has run."""
    loaded = Rig.load(robot)
    if not (loaded.camera and file(robot, "hand-eye").exists()):
        return loaded
    with _reading(robot, "hand-eye") as found:
        if found["rig"] != _premises(loaded):
            raise ValueError("it is for a rig with another camera mount, or other signs or offsets")
        (x, y, z), (roll, pitch, yaw) = (_numbers(found[key], 3).tolist() for key in ("xyz", "rpy"))
        camera, servos = replace(loaded.camera, xyz=(x, y, z), rpy=(roll, pitch, yaw)), None
        if loaded.servos:
            zeros = _numbers([found["zeros"][name] for name in loaded.joints], len(loaded.joints))
            if np.abs(zeros).max() > FURTHEST_ZERO:
                raise ValueError(f"a zero is over {FURTHEST_ZERO} radians")
            given = loaded.servos.offsets
            offsets = {name: given.get(name, 0) + q for name, q in loaded.named(zeros).items()}
            servos = replace(loaded.servos, offsets=given | offsets)
        return replace(loaded, camera=camera, servos=servos)


def zeros(robot: str | Path) -> dict[str, float]:
    """Radians by joint, that hand-eye has added to the rig's `servos.offsets`."""
    plain, fitted = Rig.load(robot), rig(robot)
    before, after = (each.servos.offsets if each.servos else {} for each in (plain, fitted))
    return {name: after.get(name, 0) - before.get(name, 0) for name in plain.joints}


def hand_eye_joints(robot: str | Path) -> Calibration:
    """The joints' calibration that hand-eye was found with. Empty if it did not read the servos."""
    if not file(robot, "hand-eye").exists():
        return {}
    with _reading(robot, "hand-eye") as found:
        return {name: JointRange(*joint) for name, joint in dict(found["joints"]).items()}


def is_stale(robot: str | Path, now: Calibration) -> bool:
    """Hand-eye makes up for one calibration's errors, and would add to another's."""
    return hand_eye_joints(robot) not in ({}, now)


def save_hand_eye(
    robot: str | Path,
    xyz: Triple,
    rpy: Triple,
    zeros: dict[str, float],
    joints: Calibration | None = None,
) -> Path:
    premises = {"rig": _premises(Rig.load(robot)), "joints": joints or {}}
    return save(robot, "hand-eye", {"xyz": xyz, "rpy": rpy, "zeros": zeros} | premises)


def taxels(robot: str | Path) -> TaxelCalibration | None:
    if not file(robot, "taxels").exists():
        return None
    with _reading(robot, "taxels") as found:
        gains, (noise, blur) = (
            _numbers(found["gains"], TAXELS),
            _numbers([found["noise"], found["blur"]], 2).tolist(),
        )
        if min(gains.min(), noise, blur) <= 0:
            raise ValueError("gains, noise and blur must be above 0")
        return TaxelCalibration(gains, noise, blur)


def save(robot: str | Path, what: str, content: dict[str, Any]) -> Path:
    """Write a calibration whole or not at all. The one before it is kept, under its date."""
    path = file(robot, what)
    path.parent.mkdir(parents=True, exist_ok=True)
    fresh = path.with_suffix(f".{os.getpid()}.tmp")
    fresh.write_text(json.dumps(content, indent=2) + "\n")
    if path.exists():
        seconds, nanoseconds = divmod(path.stat().st_mtime_ns, 10**9)
        then = time.strftime("%Y%m%d-%H%M%S", time.localtime(seconds))
        path.with_suffix(f".{then}-{nanoseconds:09}.json").write_bytes(path.read_bytes())
    return fresh.replace(path)


def _premises(rig: Rig) -> dict[str, Any]:
    """What hand-eye corrects. An edit to any of it must be neither overruled nor added to."""
    assert rig.camera
    signs, offsets = (rig.servos.signs, rig.servos.offsets) if rig.servos else ({}, {})
    mount = [rig.camera.link, *rig.camera.xyz, *rig.camera.rpy]
    return {"camera": mount, "signs": signs, "offsets": offsets}


@contextmanager
def _reading(robot: str | Path, what: str) -> Iterator[Any]:
    path = file(robot, what)
    try:
        yield json.loads(path.read_bytes())
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        why = f"{error} is missing" if isinstance(error, KeyError) else error
        raise MontyError(
            f"Cannot use the calibration {path}: {why}. Delete it, then: monty calibrate {what}"
        ) from error


def _numbers(values: Any, count: int) -> Any:
    numbers = np.array(values, float)
    if numbers.shape != (count,) or not np.isfinite(numbers).all():
        raise ValueError(f"a list should hold {count} numbers")
    return numbers
