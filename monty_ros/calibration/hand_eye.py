"""Finding where the camera sits on its link, from views of a board."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation
from transforms3d.euler import mat2euler

from monty_ros.bodies.hardware import saved
from monty_ros.bodies.hardware.arm import SerialArm
from monty_ros.bodies.hardware.realsense import RealSense
from monty_ros.calibration.board import Board, Sighting
from monty_ros.calibration.joints import PATIENCE, let_go
from monty_ros.calibration.person import Person, Terminal
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, invert, transform
from monty_ros.motor.rig import Rig, Triple
from monty_ros.motor.urdf import offset
from monty_ros.readings import CameraReading

# The joints by name, and a frame if a new one has come.
Sense = Callable[[], tuple[dict[str, float], CameraReading | None]]

FEWEST, MOST = 8, 60  # views
STILL, SETTLE = 0.004, 8  # radians within which the joints must stay, for so many frames
FRESH = 0.12  # radians that some joint must be from where it was in each earlier view
SECOND_AXIS = math.radians(4)  # RMS turn about it, below which the camera's place is not fixed
MISPRINT = 0.03  # the share by which depth may disagree with the board's size
WORST_MM, WORST_DEGREES = 8.0, 2.0  # of the residuals, past which nothing is saved


class View(NamedTuple):
    link: Array  # carries the camera's link into the frame that holds the board
    sighting: Sighting


@dataclass(frozen=True)
class HandEye:
    """The camera's mount, as a rig gives it. The residuals are RMS over the views."""

    link: str
    xyz: Triple
    rpy: Triple
    views: int
    residual_pixels: float  # of the corners, projected through the arm
    residual_mm: float  # of where each view puts the board
    residual_degrees: float
    moved_mm: float  # from where the rig had the camera
    moved_degrees: float
    file: str | None = None


def calibrate_hand_eye(
    robot: str | Path,
    source: str | Path | Sense | None = None,
    board: Board | None = None,
    person: Person | None = None,
    calibration: str | Path | None = None,
    camera: str | None = None,
) -> HandEye:
    """Take views while a person moves the arm, solve, and save the result for the rig.

    `source` is the arm's port, to go with a RealSense; or a `Sense`; or None, for the ROS topics
    of the joints and of the `camera`.
    """
    rig, person = Rig.load(robot), person or Terminal()
    board_link(rig)
    with _opened(robot, source, person, calibration, camera) as sense:
        found = solve(rig, collect(rig, sense, board or Board(), person))
    content = {key: getattr(found, key) for key in ("link", "xyz", "rpy")}
    return replace(found, file=str(saved.save(robot, "hand-eye", content)))


def board_link(rig: Rig) -> str:
    """What holds the board: the table or, if the camera is fixed, the hand."""
    if not (rig.camera and rig.joints):
        raise MontyError("Hand-eye calibration needs a rig with a camera and joints.")
    if not np.allclose(rig.pose(":camera", rig.home), rig.pose(":camera", rig.home + 0.1)):
        return rig.links[0].name
    hands = [link for link in rig.links if link.joint and link.joint.name in rig.joints]
    return rig.finger.link if rig.finger else hands[-1].name


def collect(rig: Rig, sense: Sense, board: Board, person: Person) -> list[View]:
    """A view whenever the arm has come to rest somewhere new, so a late frame does no harm."""
    assert rig.camera
    holder, views, taken = board_link(rig), list[View](), list[Array]()
    anchor, still = rig.home + np.inf, 0
    fix = "Tape the board to the table" if holder == rig.links[0].name else "Fix it to the hand"
    task = f"{fix}. Show it to the camera in 15 or more poses, pausing at each. Tilt every way."
    for _ in person.ask(task):
        positions, frame = sense()
        q = rig.ordered(positions)
        if not np.abs(q - anchor).max() <= STILL:
            anchor, still = q, 0
        if frame is None or (still := still + 1) % SETTLE or len(views) >= MOST:
            continue
        if any(np.abs(q - earlier).max() < FRESH for earlier in taken):
            continue
        if sighting := board.find(frame):
            views.append(View(invert(rig.pose(holder, q)) @ rig.pose(rig.camera.link, q), sighting))
            taken.append(q)
            person.tell(f"View {len(views)}: {len(sighting.points)} corners.")
        elif still == SETTLE:
            person.tell("The camera does not see enough of the board from here.")
    return views


def solve(rig: Rig, views: list[View]) -> HandEye:
    """OpenCV's closed form, and then the mount and board that best explain every corner."""
    assert rig.camera
    _check(views)
    links, boards = np.array([v.link for v in views]), np.array([v.sighting.pose for v in views])
    mount, sides = (
        np.eye(4),
        (links[:, :3, :3], links[:, :3, 3], boards[:, :3, :3], boards[:, :3, 3]),
    )
    turn, shift = cv2.calibrateHandEye(*map(list, sides), method=cv2.CALIB_HAND_EYE_PARK)  # type: ignore[call-overload]
    if np.isfinite(turn).all() and np.linalg.det(turn) > 0:  # views that disagree can give neither
        mount[:3, :3], mount[:3, 3] = turn, shift.ravel()
    starts = mount, links[0] @ mount @ boards[0]

    def poses(x: Array) -> list[Array]:
        return [
            start @ offset(*part) for start, part in zip(starts, x.reshape(2, 2, 3), strict=True)
        ]

    def misses(x: Array) -> Array:
        mount, board = poses(x)
        return np.concatenate([_misses(s, invert(link @ mount) @ board) for link, s in views])

    fit = least_squares(misses, np.zeros(12), loss="soft_l1", x_scale="jac", max_nfev=50)
    mount, board = poses(fit.x)
    middle = offset(views[0].sighting.points.mean(axis=0), (0, 0, 0))
    scatter = np.array([apart(board @ middle, seen @ middle) for seen in links @ mount @ boards])
    mm, degrees = np.sqrt(np.mean(scatter**2, axis=0)).tolist()
    if not (mm <= WORST_MM and degrees <= WORST_DEGREES):
        raise MontyError(
            f"The views disagree by {mm:.1f} mm and {degrees:.1f} degrees, so nothing was saved. "
            "See that the board and the camera cannot move, and that `monty doctor` gives the "
            "angles which the joints really have."
        )
    (x, y, z), pixels = mount[:3, 3].tolist(), math.sqrt(2 * np.mean(fit.fun**2))
    moved = apart(offset(rig.camera.xyz, rig.camera.rpy), mount)
    rpy = mat2euler(mount[:3, :3])
    return HandEye(rig.camera.link, (x, y, z), rpy, len(views), pixels, mm, degrees, *moved)


def apart(one: Array, other: Array) -> tuple[float, float]:
    """The millimetres and the degrees between two poses."""
    between = invert(one) @ other
    turn = Rotation.from_matrix(between[:3, :3]).magnitude()
    return 1000 * math.hypot(*between[:3, 3]), math.degrees(turn)


def _check(views: list[View]) -> None:
    if len(views) < FEWEST:
        raise MontyError(
            f"There are {len(views)} views of the board, and {FEWEST} are the fewest that will do. "
            "Keep it in sight, and hold each pose still until its view is counted."
        )
    turns = Rotation.from_matrix([view.link[:3, :3] for view in views])
    spreads = np.linalg.svd((turns.mean().inv() * turns).as_rotvec(), compute_uv=False)
    if spreads[1] / math.sqrt(len(views)) < SECOND_AXIS:
        raise MontyError(
            "The views turn about one axis only. Tilt the hand every way, and roll it."
        )
    scales = [view.sighting.scale for view in views if math.isfinite(view.sighting.scale)]
    if scales and abs((scale := float(np.median(scales))) - 1) > MISPRINT:
        raise MontyError(
            f"By the depth image, the board is {scale:.0%} of the size given. Measure its squares "
            "with a ruler, and give their size with --square."
        )


def _misses(sighting: Sighting, pose: Array) -> Array:
    seen, lens = transform(pose, sighting.points), np.array(sighting.intrinsics)
    return (seen[:, :2] / seen[:, 2:] * lens[:2] + lens[2:] - sighting.pixels).ravel()


@contextmanager
def _opened(
    robot: str | Path,
    source: str | Path | Sense | None,
    person: Person,
    calibration: str | Path | None,
    camera: str | None,
) -> Iterator[Sense]:
    if callable(source):
        yield source
    elif source is None:
        if not find_spec("rclpy"):
            raise MontyError("Topics need ROS 2. Source its setup.bash, or run `make ros`.")
        from monty_ros.nodes.visitor import visit

        with visit(robot, camera) as visitor:
            yield visitor.sense
    else:
        with SerialArm.open(source, Rig.load(robot), PATIENCE) as arm, closing(RealSense()) as eye:
            arm.load_calibration(calibration or saved.joints(robot))
            let_go(arm, person)
            yield lambda: ({name: state.position for name, state in arm.read().items()}, eye.read())
