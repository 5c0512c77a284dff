"""What the live view costs the loop: the same work with it and without, turn about."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from monty_ros.ai import AI
from monty_ros.bodies.twin.camera import Camera
from monty_ros.bodies.twin.environment import Environment
from monty_ros.bodies.twin.scene import default_scene
from monty_ros.cortex.memory import Memory
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, look_at
from monty_ros.insights.insights import INSTALL, Insights
from monty_ros.progress import Progress, quietly
from monty_ros.readings import CameraReading

JOBS = "identify", "learn another", "explore"
FRAMES = 20  # of a camera that sways
TICKS_A_FRAME = 5  # as a frame is that much more work
# It takes all that a page is sent, in another process, as a browser at a tunnel's far end would.
PAGE = """
import sys, viser, websockets.sync.client as client
protocols = ["viser-v" + viser.__version__]
with client.connect(sys.argv[1], subprotocols=protocols, max_size=None, proxy=None) as socket:
    socket.recv()
    print(flush=True)
    for message in socket:
        pass
"""


@dataclass(frozen=True)
class Cost:
    steps: int
    without_ms: float  # of wall time a step, in the median round
    with_viewer_ms: float
    slower_percent: float  # the median over pairs of rounds
    more_cpu_percent: float  # likewise, of all threads
    draws: int  # of the page, in all rounds


def bench_viewer(
    ticks: int = 1000, rounds: int = 5, seed: int = 0, progress: Progress = quietly
) -> dict[str, Cost]:
    """An arm that recognises, learns and explores, and a camera whose frames are tracked."""
    memory, frames = _prepare(seed)

    def arm(viewed: bool) -> Array:
        with default_scene(ai := _knowing(memory), "so101", seed):
            for job in JOBS:
                ai.queue(job)
            return _measure(ai, viewed, ticks, lambda _: ai.tick())

    def camera(viewed: bool) -> Array:
        ai = _knowing(memory)
        return _measure(ai, viewed, looks, lambda step: ai.step([frames[step % FRAMES]]))

    costs, looks = {}, max(ticks // TICKS_A_FRAME, 1)
    for loop, steps in (arm, ticks), (camera, looks):
        loop(False)  # to load the kernels
        pairs = [(loop(False), loop(True)) for _ in progress(range(rounds), loop.__name__)]
        bare, viewed = np.swapaxes(pairs, 0, 1)
        without, with_it = (1000 * float(np.median(each[:, 0])) / steps for each in (bare, viewed))
        wall, cpu = (100 * (np.median(viewed[:, :2] / bare[:, :2], axis=0) - 1)).tolist()
        costs[loop.__name__] = Cost(steps, without, with_it, wall, cpu, int(viewed[:, 2].sum()))
    return costs


def _measure(ai: AI, viewed: bool, steps: int, step: Callable[[int], object]) -> Array:
    """Seconds of wall time and of CPU, and draws."""
    with _viewer(ai, viewed) as draws:
        began = time.perf_counter(), time.process_time(), draws()
        for number in range(steps):
            step(number)
        return np.subtract((time.perf_counter(), time.process_time(), draws()), began)


def _prepare(seed: int) -> tuple[Memory, list[CameraReading]]:
    with default_scene(ai := AI(), "handheld", seed) as env:
        ai.run("explore", save=False)
        return ai.memory, _sway(env)


def _sway(env: Environment) -> list[CameraReading]:
    camera, middle = Camera(env.world, env.realism, env.rng), env.truth()["mug"][:3, 3]
    shifts = 0.04 * np.sin(np.arange(FRAMES) * 2 * np.pi / FRAMES)
    return [camera.read(look_at(np.add(middle, (-0.45, y, 0.4)), middle)) for y in shifts]


def _knowing(memory: Memory) -> AI:
    ai = AI()
    ai.memory = memory
    return ai


@contextmanager
def _viewer(ai: AI, wanted: bool) -> Iterator[Callable[[], int]]:
    """Yields what counts the page's draws."""
    if not wanted:
        yield lambda: 0
        return
    with Insights(port=0, note=lambda _: None) as insights:
        if not (viewer := insights.show_AI(ai).viewer):
            raise MontyError(INSTALL)
        command = [sys.executable, "-c", PAGE, viewer.url.replace("http", "ws")]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as page:
            try:
                if not (page.stdout and page.stdout.readline() and viewer.wait_for_page(60)):
                    raise MontyError("The viewer's page could not be opened.")
                yield lambda: viewer.draws
            finally:
                page.kill()
