"""What `monty calibrate` does. A person moves the robot: nothing here drives a motor."""

from monty_ros.calibration.board import Board
from monty_ros.calibration.hand_eye import calibrate_hand_eye
from monty_ros.calibration.joints import calibrate_joints, relax
from monty_ros.calibration.person import Person, Terminal
from monty_ros.calibration.taxels import calibrate_taxels

__all__ = [
    "Board",
    "Person",
    "Terminal",
    "calibrate_hand_eye",
    "calibrate_joints",
    "calibrate_taxels",
    "relax",
]
