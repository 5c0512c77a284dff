"""The demo: a hand-held camera learns the built-in objects, and meets them again."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monty_ros import store
from monty_ros.actions import Result
from monty_ros.ai import AI
from monty_ros.bodies.twin import catalogue
from monty_ros.bodies.twin.camera import Camera
from monty_ros.bodies.twin.environment import Environment
from monty_ros.evaluation.scorekeeper import Scorekeeper
from monty_ros.geometry import Array, look_at, transform
from monty_ros.insights.files import check_picture, save_figure
from monty_ros.insights.overlay import draw_results
from monty_ros.progress import Progress, quietly
from monty_ros.warmup import warm_eye, warm_mind

STRANGER = "vase"  # the object that is never learned
MIDDLE = np.array([5.0, 5.0, 0.0])  # of the room's floor
SHIFT = 0.1  # metres that an object may stand from there, along each axis
STILL_LIFE = {  # metres from the middle; the camera looks along +y
    "cereal_box": (-0.27, 0.2),
    "teapot": (0.0, 0.14),
    STRANGER: (0.27, 0.2),
    "mug": (-0.22, -0.13),
    "banana": (0.0, -0.16),
    "soup_can": (0.22, -0.11),
}

Watch = Callable[[AI, Environment], object]


class Meeting(NamedTuple):
    truth: str
    learned: bool
    result: Result
    adds_mm: float | None  # if it was rightly named

    @property
    def right(self) -> bool:
        return self.result.object == (self.truth if self.learned else None)


def run_demo(
    picture: Path,
    model: Path | None = None,
    seed: int = 0,
    progress: Progress = quietly,
    watch: Watch | None = None,
) -> list[Meeting]:
    """Saves a picture of a last scene and, only if given a `model`, the memory.

    `watch` is given the AI and the room, whenever there is a new one.
    """
    check_picture(picture)
    if model:
        store.check_writable(model)
    ai, rng = AI(), np.random.default_rng(seed)
    scores = Scorekeeper(ai)
    for name in progress([name for name in catalogue.NAMES if name != STRANGER], "Learning"):
        _show(ai, name, f"learn {name}", rng, watch)
    warm_mind(ai)
    warm_eye()
    meetings = []
    for name in progress(catalogue.NAMES, "Meeting them again"):
        result, error = _show(ai, name, "identify", rng, watch), None
        if result.object == name and (measured := scores.trials[-1].outcomes[0].error):
            error = measured.adds_mm
        meetings.append(Meeting(name, name != STRANGER, result, error))
    _still_life(ai, picture, rng, watch)
    if model:
        store.save(model, ai.memory, "demo")
    return meetings


def _show(ai: AI, name: str, job: str, rng: np.random.Generator, watch: Watch | None) -> Result:
    """The object has a new pose each time."""
    spot = MIDDLE + np.append(rng.uniform(-SHIFT, SHIFT, 2), 0)
    with Environment(seed=int(rng.integers(2**32))) as env:
        env.add_AI(ai, robot="handheld").add_object(name, spot, _turn(rng), fixed=True)
        if watch:
            watch(ai, env)
        return ai.run(job) or Result(None, 0.0)


def _still_life(learner: AI, picture: Path, rng: np.random.Generator, watch: Watch | None) -> None:
    ai = AI()  # with no body, it names all that a frame shows
    ai.memory = learner.memory
    with Environment() as env:
        for name, place in STILL_LIFE.items():
            env.add_object(name, MIDDLE + np.append(place, 0), _turn(rng))
        camera = Camera(env.world, env.realism, rng, (1280, 800), field_of_view=55)
        frame = camera.read(look_at(np.add(MIDDLE, (0, -0.72, 0.6)), np.add(MIDDLE, (0, 0, 0.12))))
        stranger = env.objects[STRANGER]
        note = "never seen", transform(stranger.pose, stranger.solid.corners)
        if watch:
            watch(ai, env)
        results = [action for action in ai.step([frame]) if isinstance(action, Result)]
    save_figure(draw_results(frame, results, ai.memory, [note]), picture)


def _turn(rng: np.random.Generator) -> Array:
    """About the vertical only: what was learned on a table has no underside."""
    return np.append((0, 0), rng.normal(size=2))
