"""What a learner observes, and what its action means: the same in training and on a robot.

Both are in a frame on the support, under the middle of what has been felt, with x toward where
the finger last set out from. So nothing depends on where the robot stands.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from monty_ros.cortex.focus import Focus
from monty_ros.cortex.goals import Goal, Sense
from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.policy import REACH_AROUND, Means, Policy
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, invert, make_pose, transform

ACTION, OBSERVATION = 4, 15  # numbers in each, all from -1 to 1
SIZE = 0.12  # metres that count as 1: the highest aim, and the widest
NATS = 20.0  # that count as 1
TOUCHES = 20.0  # likewise


class SteeredPolicy(Policy):
    """A policy whose touches are chosen by `steer`, which maps an observation to an action.

    The usual policy still looks, taps and studies, and stands in where a touch is out of reach.
    """

    def __init__(
        self, steer: Callable[[Array], ArrayLike], patience: Mapping[Sense, int] | None = None
    ) -> None:
        super().__init__(patience)
        self.steer = steer

    def to_recognise(self, module: LearningModule, focus: Focus, means: Means) -> list[Goal]:
        usual = super().to_recognise(module, focus, means)
        if "touch" not in means.senses or focus.looks:
            return usual
        frame = frame_of(module, focus, means.base[2])
        return [goal_of(self.steer(observe(module, focus, frame)), frame), *usual]


def frame_of(module: LearningModule, focus: Focus, support: float) -> Array:
    """The learner's frame, as a pose in the fixed one."""
    paths, centre = module.trail.sensed.paths, focus.centre
    x, y, _ = paths["ends"][-1, 0] - centre if len(paths) else (1, 0, 0)
    half = math.atan2(y, x) / 2
    return make_pose((*centre[:2], support), (0, 0, math.sin(half), math.cos(half)))


def observe(module: LearningModule, focus: Focus, frame: Array) -> Array:
    felt, into = module.trail.sensed.percepts, invert(frame)
    location, normal = transform(into, felt["location"]) / SIZE, felt["normal"] @ frame[:3, :3]
    second, first = np.sort(np.append(module.evidence(), [-NATS, -NATS]))[-2:]
    numbers = [
        *location[-1:].sum(0),
        *normal[-1:].sum(0),
        *normal.sum(0) / max(len(felt), 1),
        np.hypot(*location[:, :2].T).max(initial=0),
        location[:, 2].max(initial=0),
        len(felt) / TOUCHES,
        (len(focus.touches) - len(felt)) / TOUCHES,
        first / NATS,
        (first - second) / NATS,
    ]
    return np.clip(numbers, -1, 1).astype(np.float32)


def goal_of(action: ArrayLike, frame: Array) -> Goal:
    numbers = np.asarray(action, float)
    if numbers.shape != (ACTION,) or not np.isfinite(numbers).all():
        raise MontyError(f"An action is {ACTION} numbers from -1 to 1, not {action!r}.")
    turn, rise, aside, height = np.clip(numbers, -1, 1)
    turn, rise = math.pi * turn, math.pi / 4 * (1 + rise)
    cos, sin = math.cos(turn), math.sin(turn)
    aim = SIZE / 2 * np.array([-sin * aside, cos * aside, 1 + height])
    way = cos * math.cos(rise), sin * math.cos(rise), math.sin(rise)
    return Goal("touch", transform(frame, aim), frame[:3, :3] @ way, REACH_AROUND, "it was steered")
