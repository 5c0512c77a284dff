"""Virtual devices, and the files and memories that tests of the drivers share."""

import json
import os

import pytest
import yaml

from monty_ros import AI
from monty_ros.bodies.hardware.fingertip import Fingertip
from monty_ros.bodies.hil.board import Board, build
from monty_ros.components.resources import CONFIG
from monty_ros.errors import MontyError
from monty_ros.evaluation.stage import Stage


def need_toolchain():
    try:
        return build()
    except MontyError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


def new_board(**settings):
    need_toolchain()
    return Board(**settings)


def connect(board, calibration=None):
    """The real driver, on the board's clock."""
    calibration = calibration or board.calibration
    return Fingertip(board.port, None, calibration, board.clock, board.advance)


def knowing_two_mugs():
    """An AI that has learned the default scene's mug, and a double that only a tap tells apart."""
    stage = Stage(AI(), "so101", seed=0)
    with stage.env:
        for name, material in ("mug", None), ("tin mug", "metal"):
            stage.show("mug", material, upright=True)
            stage.teach(name)
    return stage.ai


def rig_file(folder, robot="so101_camera", **servos):
    """With patience enough for a busy machine."""
    settings = yaml.safe_load((CONFIG / "rigs" / f"{robot}.yaml").read_text())
    settings["servos"] |= {"patience": 10} | servos
    (path := folder / "arm.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return path


def calibration_file(folder, bus, rig):
    joints = {name: joint._asdict() for name, joint in bus.calibration(rig).items()}
    (path := folder / "arm.json").write_text(json.dumps(joints))
    return path
