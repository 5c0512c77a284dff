"""The simulated fingertip, for any test that needs its toolchain."""

import os

import pytest

from monty_ros.bodies.hardware.fingertip import Fingertip
from monty_ros.bodies.hil.board import Board, build
from monty_ros.errors import MontyError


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
