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

from monty_ros.bodies.hardware.fingertip import TaxelCalibration
from monty_ros.bodies.hardware.fingertip_frames import TAXELS
from monty_ros.components.settings import data_directory
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Rig


def file(robot: str | Path, what: str) -> Path:
    """Where a rig's `joints`, `hand-eye` or `taxels` are kept. It may not exist."""
    return data_directory() / "calibration" / Path(robot).stem / f"{what}.json"


def joints_file(robot: str | Path) -> Path:
    """In LeRobot's format."""
    return file(robot, "joints")


def joints(robot: str | Path) -> Path | None:
    return path if (path := joints_file(robot)).exists() else None


def rig(robot: str | Path) -> Rig:
    """The rig, with its camera where the hand-eye calibration found it, if there is one."""
    loaded = Rig.load(robot)
    if not (loaded.camera and file(robot, "hand-eye").exists()):
        return loaded
    with _reading(robot, "hand-eye") as found:
        if found["link"] != loaded.camera.link:
            raise ValueError(f"the camera has moved from {found['link']} to {loaded.camera.link}")
        (x, y, z), (roll, pitch, yaw) = (_numbers(found[key], 3).tolist() for key in ("xyz", "rpy"))
        return replace(loaded, camera=replace(loaded.camera, xyz=(x, y, z), rpy=(roll, pitch, yaw)))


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
