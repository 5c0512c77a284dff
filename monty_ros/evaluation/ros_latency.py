"""What the ROS graph adds to the time from a frame to its answer, and whether it keeps up."""

import math
import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monty_ros.ai import AI
from monty_ros.bodies.recordings.bop import read_scene
from monty_ros.codecs.cameras import PRESETS
from monty_ros.codecs.headers import Header
from monty_ros.errors import MontyError
from monty_ros.nodes.launcher import Launcher
from monty_ros.readings import CameraReading

RATE = 30  # frames a second
START = 300.0  # seconds for the graph's first answer, which may wait for kernels to compile
SINGLES = 100  # frames that are sent one at a time
MAX_FRAMES = 100


@dataclass(frozen=True)
class Latency:
    """Milliseconds from a frame's stamp to its answer, at the 95th percentile."""

    objects: int
    single_in_process_ms: float  # one frame at a time
    single_in_graph_ms: float
    stream_in_process_ms: float  # at 30 Hz, each taking the newest frame when it is free
    stream_in_graph_ms: float
    answers_a_second_in_process: float
    answers_a_second_in_graph: float
    stream_first_tenth_ms: float  # a backlog would show as a rise between these
    stream_last_tenth_ms: float
    megabytes_after_a_tenth: float  # resident in all the nodes
    megabytes_at_end: float


def bench_latency(scene: Path, model: Path, seconds: float = 600, reliable: bool = True) -> Latency:
    """A BOP scene's frames go round, from a publisher with default DDS settings. Linux only."""
    launcher = Launcher({"mode": "hardware", "model": str(model)})
    from monty_ros.nodes.outsider import outsider

    frames = [frame.read() for frame in [*read_scene(scene).frames.values()][:MAX_FRAMES]]
    if any(frame.rgb is None for frame in frames):
        raise MontyError(f"{scene}: this benchmark needs colour images.")
    ai = AI().load(model)
    ai.step(frames[:1])
    alone = _stream(ai, frames, min(seconds, 30))
    turns = range(min(SINGLES, math.ceil(seconds)))
    thoughts = [_timed(ai, frames[i % len(frames)]) for i in turns]
    os.environ |= launcher.graph.environment
    with launcher, outsider(PRESETS["default"], reliable) as camera:
        messages = [camera.prepare(frame) for frame in frames]

        def show(number: int) -> None:
            camera.show(messages[number % len(messages)], Header(time.time_ns(), "camera"))

        def answered() -> list[float]:
            late = [(at - Header.of(answer).stamp) / 1e9 for at, answer in camera.answers]
            camera.answers.clear()
            return late

        def single(number: int, patience: float) -> list[float]:
            show(number)
            end = time.monotonic() + patience
            while not camera.answers and time.monotonic() < end:
                camera.wait(0.02)
            return answered()

        if not any(single(0, 5) for _ in range(int(START / 5))):
            raise MontyError("The graph gave no answer.")
        camera.wait(5)  # for the frames that it was sent while it started
        answered()
        singles = [late for i in turns for late in single(i, 30)]
        tenths, sizes, start, count = [], [], time.monotonic(), math.ceil(seconds * RATE / 10)
        for tenth in range(10):
            late = []
            for i in range(tenth * count, (tenth + 1) * count):
                show(i)
                camera.wait(max(start + (i + 1) / RATE - time.monotonic(), 1e-3))
                late += answered()
            tenths.append(late)
            sizes.append(sum(_megabytes(child.pid) for child in launcher.running.values()))
        stream = [late for tenth in tenths for late in tenth]
        return Latency(
            objects=len(ai.memory),
            single_in_process_ms=_p95(thoughts),
            single_in_graph_ms=_p95(singles),
            stream_in_process_ms=_p95(alone),
            stream_in_graph_ms=_p95(stream),
            answers_a_second_in_process=len(alone) / min(seconds, 30),
            answers_a_second_in_graph=len(stream) / (time.monotonic() - start),
            stream_first_tenth_ms=_p95(tenths[0]),
            stream_last_tenth_ms=_p95(tenths[-1]),
            megabytes_after_a_tenth=sizes[0],
            megabytes_at_end=sizes[-1],
        )


def _timed(ai: AI, frame: CameraReading) -> float:
    start = time.monotonic()
    ai.step([frame])
    return time.monotonic() - start


def _stream(ai: AI, frames: list[CameraReading], seconds: float) -> list[float]:
    """For each answer in one process, the seconds since its frame was due."""
    start, last, lates = time.monotonic(), -1, []
    while (now := time.monotonic() - start) < seconds:
        if (number := int(now * RATE)) > last:
            last = number
            lates.append(now - number / RATE + _timed(ai, frames[number % len(frames)]))
    return lates


def _p95(seconds: list[float]) -> float:
    return 1000 * float(np.percentile(seconds, 95)) if seconds else math.nan


def _megabytes(process: int) -> float:
    return (
        int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6
    )
