"""Finding the camera's mount, and the joints' zeros, from views of a board."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation
from transforms3d.euler import mat2euler

from monty_ros.bodies.hardware import saved
from monty_ros.bodies.hardware.arm import SerialArm
from monty_ros.bodies.hardware.calibration import Calibration
from monty_ros.bodies.hardware.realsense import RealSense
from monty_ros.calibration.board import Board, Sighting
from monty_ros.calibration.joints import PATIENCE, let_go
from monty_ros.calibration.person import Person, Terminal
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, invert, transform
from monty_ros.motor.rig import Rig, Triple
from monty_ros.motor.urdf import offset
from monty_ros.nodes.visiting import visiting
from monty_ros.readings import CameraReading

if TYPE_CHECKING:
    from monty_ros.nodes.visitor import Visitor

# The joints by name, and a frame if a new one has come.
Sense = Callable[[], tuple[dict[str, float], CameraReading | None]]

FEWEST, MOST = 8, 60  # views
STILL, SETTLE = 0.004, 8  # radians within which the joints must stay, for so many frames
FRESH = 0.12  # radians that some joint must be from where it was in each earlier view
SECOND_AXIS = math.radians(4)  # RMS turn about it, below which the camera's place is not fixed
MISPRINT = 0.03  # the share by which depth may disagree with the board's size
# Radians of a zero that cost as much as a pixel. It settles those that the views cannot tell, such
# as the first joint's, which only moves the board, and the last one's, which only moves the mount.
ZERO_PRIOR = 0.01
WORST_MM, WORST_DEGREES = 8.0, 2.0  # of the residuals, past which nothing is saved


class View(NamedTuple):
    q: Array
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
    zeros_degrees: dict[str, float]  # by joint: what is added to its reading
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

    `source` is the arm's port; or a `Sense`; or None, for the `joint_states` topic, whose zeros are
    its driver's business. `camera` names a ROS driver. With a port and none, it is a RealSense.
    """
    rig, person = Rig.load(robot), person or Terminal()
    board_link(rig)
    # The driver behind the topic may be ours, and so be using the zeros that were found before.
    kept = saved.zeros(robot) if source is None else {}
    with _opened(robot, source, person, calibration, camera) as (sense, joints):
        views = collect(rig, sense, board or Board(), person)
    found = solve(rig, views, free_zeros=bool(rig.servos and source))
    zeros = kept or {name: math.radians(zero) for name, zero in found.zeros_degrees.items()}
    file = saved.save_hand_eye(robot, found.xyz, found.rpy, zeros, joints)
    return replace(found, file=str(file))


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
    holder, views = board_link(rig), list[View]()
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
        if any(np.abs(q - view.q).max() < FRESH for view in views):
            continue
        if sighting := board.find(frame):
            views.append(View(q, sighting))
            person.tell(f"View {len(views)}: {len(sighting.points)} corners.")
        elif still == SETTLE:
            person.tell("The camera does not see enough of the board from here.")
    return views


def solve(rig: Rig, views: list[View], free_zeros: bool = True) -> HandEye:
    """OpenCV's closed form, and then the mount, board and zeros that best explain every corner.

    A zero that is the middle of a hand-moved range is easily a degree out. Left in, that would
    put the camera several millimetres out.
    """
    assert rig.camera
    holder, link = board_link(rig), rig.camera.link

    def links(zeros: Array) -> Array:
        """In each view, what carries the camera's link into the frame that holds the board."""
        postures = (view.q + zeros for view in views)
        return np.array([invert(rig.pose(holder, q)) @ rig.pose(link, q) for q in postures])

    nominal, boards = links(0 * rig.home), np.array([view.sighting.pose for view in views])
    _check(views, nominal)
    first = _closed_form(nominal, boards)

    def unpack(x: Array) -> tuple[Array, Array, Array]:
        board = nominal[0] @ first @ boards[0] @ offset(x[6:9], x[9:12])
        return first @ offset(x[:3], x[3:6]), board, x[12:] * free_zeros

    def misses(x: Array) -> Array:
        mount, board, zeros = unpack(x)
        pairs = zip(views, links(zeros) @ mount, strict=True)
        corners = (_misses(view.sighting, invert(camera) @ board) for view, camera in pairs)
        return np.concatenate([x[12:] / ZERO_PRIOR, *corners])

    start = np.zeros(12 + len(rig.joints))
    fit = least_squares(misses, start, loss="soft_l1", x_scale="jac", max_nfev=50)
    mount, board, zeros = unpack(fit.x)
    middle = offset(views[0].sighting.points.mean(axis=0), (0, 0, 0))
    scatter = [apart(board @ middle, seen @ middle) for seen in links(zeros) @ mount @ boards]
    mm, degrees = np.sqrt(np.mean(np.square(scatter), axis=0)).tolist()
    furthest = np.abs(zeros).max()
    if not (mm <= WORST_MM and degrees <= WORST_DEGREES and furthest <= saved.FURTHEST_ZERO):
        slip = f", with a zero moved by {math.degrees(furthest):.0f}" * free_zeros
        raise MontyError(
            f"The views disagree by {mm:.1f} mm and {degrees:.1f} degrees{slip}, so nothing was "
            "saved. See that the board and the camera cannot move, and that `monty doctor` gives "
            "the angles which the joints really have."
        )
    x, y, z = mount[:3, 3].tolist()
    pixels = math.sqrt(2 * np.mean(fit.fun[len(zeros) :] ** 2))
    return HandEye(
        link,
        (x, y, z),
        mat2euler(mount[:3, :3]),
        len(views),
        pixels,
        mm,
        degrees,
        *apart(offset(rig.camera.xyz, rig.camera.rpy), mount),
        rig.named(np.degrees(zeros)),
    )


def apart(one: Array, other: Array) -> tuple[float, float]:
    """The millimetres and the degrees between two poses."""
    between = invert(one) @ other
    turn = Rotation.from_matrix(between[:3, :3]).magnitude()
    return 1000 * math.hypot(*between[:3, 3]), math.degrees(turn)


def _closed_form(links: Array, boards: Array) -> Array:
    mount, sides = (
        np.eye(4),
        [side for p in (links, boards) for side in (p[:, :3, :3], p[:, :3, 3])],
    )
    turn, shift = cv2.calibrateHandEye(*map(list, sides), method=cv2.CALIB_HAND_EYE_PARK)  # type: ignore[call-overload]
    if np.isfinite(turn).all() and np.linalg.det(turn) > 0:  # views that disagree can give neither
        mount[:3, :3], mount[:3, 3] = turn, shift.ravel()
    return mount


def _check(views: list[View], links: Array) -> None:
    if len(views) < FEWEST:
        raise MontyError(
            f"There are {len(views)} views of the board, and {FEWEST} are the fewest that will do. "
            "Keep it in sight, and hold each pose still until its view is counted."
        )
    turns = Rotation.from_matrix(links[:, :3, :3])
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
) -> Iterator[tuple[Sense, Calibration]]:
    """With the calibration that the joints are read by, as far as that is known."""
    if callable(source):
        yield source, {}
        return
    with ExitStack() as devices:
        if source is None:
            yield devices.enter_context(visiting(robot, camera)).sense, saved.hand_eye_joints(robot)
            return
        arm = devices.enter_context(SerialArm.open(source, Rig.load(robot), PATIENCE))
        arm.load_calibration(calibration or saved.joints(robot))
        eye: Visitor | RealSense
        if camera:
            eye = devices.enter_context(visiting(robot, camera))
        else:
            eye = devices.enter_context(closing(RealSense()))

        def sense() -> tuple[dict[str, float], CameraReading | None]:
            frame = eye.read() if isinstance(eye, RealSense) else eye.sense()[1]
            return {name: state.position for name, state in arm.read().items()}, frame

        let_go(arm, person)
        yield sense, arm.calibration
