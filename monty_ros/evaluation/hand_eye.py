"""Hand-eye calibration in the twin, from rendered views of the board, against the true mount."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from monty_ros.actions import Look
from monty_ros.bodies.twin.environment import Environment
from monty_ros.bodies.twin.rendering import Skin
from monty_ros.calibration.board import SQUARES, Board
from monty_ros.calibration.hand_eye import SETTLE, apart, board_link, collect, solve
from monty_ros.errors import MontyError
from monty_ros.evaluation.reach import Operator
from monty_ros.geometry import Array, invert, transform
from monty_ros.motor.rig import Rig
from monty_ros.motor.urdf import offset
from monty_ros.progress import Progress, quietly
from monty_ros.readings import CameraReading, JointReading

RESOLUTION = 640, 480  # as a RealSense gives
RANGE, AIM, SLANT = (0.18, 0.5), 0.25, 0.55  # metres, radians off centre, and a cosine
TRIES = 200_000


@dataclass(frozen=True)
class HandEyeErrors:
    trials: int
    views: float  # the mean
    median_mm: float
    worst_mm: float
    median_degrees: float
    worst_degrees: float
    worst_zero_degrees: float  # of any joint, once corrected
    residual_pixels: float  # the mean


class Stand:
    """The twin with a board in it, and a stand-in for the person who moves the arm by hand."""

    def __init__(self, robot: str, seed: int, poses: int = 15) -> None:
        self.rng, self.poses, operator = np.random.default_rng(seed), poses, Operator()
        self.rig = rig = Rig.load(robot)
        self.holder, self.zeros = board_link(rig), 0 * rig.home  # by which its joints read low
        self.env = Environment(seed=seed).add_AI(operator, (5, 5, 0), robot, resolution=RESOLUTION)
        self.body, self.told = operator.body, list[str]()
        # The board's middle, face up on the table, or face out along the hand's z axis.
        on_table = self.holder == rig.links[0].name
        where = (*rig.workspace.centre[:2], 0.001) if on_table else (0, 0, 0.02)
        self.middle = offset(where, (np.pi, 0, self.rng.uniform(-np.pi, np.pi)))
        skin = _skin(Board())
        skin = skin._replace(triangles=transform(self.middle, skin.triangles).astype(np.float32))
        self.env.world.looks[self.body.body].append((self.body.links[self.holder], skin))

    def tell(self, news: str) -> None:
        self.told.append(news)

    def ask(self, task: str) -> Iterator[None]:
        for _, q in zip(range(self.poses), self._postures(), strict=False):
            self.body.servos.q = self.body.servos.setpoints = q
            self.body.perform([Look()])
            yield from [None] * SETTLE

    def sense(self) -> tuple[dict[str, float], CameraReading]:
        readings = self.body.read()
        (joints,) = (each for each in readings if isinstance(each, JointReading))
        (frame,) = (each for each in readings if isinstance(each, CameraReading))
        return self.rig.named(self.rig.ordered(joints.positions) - self.zeros), frame

    def _postures(self) -> Iterator[Array]:
        """At random, among those that face the board."""
        rig = self.rig
        for q in self.rng.uniform(*rig.tree[1:], (TRIES, len(rig.joints))):
            board = invert(rig.pose(":camera", q)) @ rig.pose(self.holder, q) @ self.middle
            sight, far = board[:3, 3], np.linalg.norm(board[:3, 3])
            facing = sight[2] > far * np.cos(AIM) and sight @ board[:3, 2] > far * SLANT
            if facing and RANGE[0] < far < RANGE[1]:
                yield q
        raise MontyError("This rig's camera cannot be brought to face the board.")


def bench_mount(
    robot: str = "so101",
    trials: int = 10,
    zero_error: float = 2,
    seed: int = 0,
    progress: Progress = quietly,
) -> HandEyeErrors:
    """The calibrator is given a rig whose camera is about 10 mm and 5 degrees out of place.

    Each zero is `zero_error` degrees out, but for the first and the last, which no view can tell.
    """
    rows = []
    for trial in progress(range(trials), "Calibrating"):
        stand = Stand(robot, 1000 * seed + trial)
        true = stand.rig.camera
        assert true
        wrong = replace(
            true,
            xyz=tuple(stand.rng.normal(true.xyz, 0.006)),
            rpy=tuple(stand.rng.normal(true.rpy, 0.05)),
        )
        rig = replace(stand.rig, camera=wrong)
        stand.zeros[1:-1] = np.radians(zero_error) * stand.rng.choice([-1, 1], len(rig.joints))[2:]
        with stand.env:
            found = solve(rig, collect(rig, stand.sense, Board(), stand))
        errors = apart(offset(true.xyz, true.rpy), offset(found.xyz, found.rpy))
        zero = np.abs(rig.ordered(found.zeros_degrees) - np.degrees(stand.zeros)).max()
        rows.append((found.views, *errors, zero, found.residual_pixels))
    views, mm, degrees, zeros, pixels = np.transpose(rows)
    figures = views.mean(), np.median(mm), mm.max(), np.median(degrees), degrees.max()
    return HandEyeErrors(trials, *map(float, (*figures, zeros.max(), pixels.mean())))


def _skin(board: Board, dots: int = 120) -> Skin:
    """The paper, with half a square of margin, about its middle."""
    picture = np.pad(board.picture(dots), dots // 2, constant_values=255)
    uv = np.array([[(0, 0), (1, 0), (1, 1)], [(0, 0), (1, 1), (0, 1)]], float)
    flat = (uv - 0.5) * np.add(SQUARES, 1) * (board.square, -board.square)
    ink = np.repeat(30 + picture[..., None] // 4 * 3, 3, axis=2)
    return Skin.of(np.pad(flat, ((0, 0), (0, 0), (0, 1))), 1.0, uv, ink)
