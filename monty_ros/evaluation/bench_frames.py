"""What a camera's frame costs: when its scene is new, and when its objects are being tracked."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from monty_ros.ai import AI
from monty_ros.bodies.recordings.recording import open_recording
from monty_ros.progress import Progress, quietly
from monty_ros.readings import CameraReading

MAX_FRAMES = 60  # of each recording
TRACKED = 90  # frames, back and forth through those


@dataclass(frozen=True)
class Cost:
    """CPU time of `AI.step`, with the frame already decoded."""

    frames: int
    median_ms: float
    mean_ms: float
    ninety_fifth_percentile_ms: float


def bench_frames(
    recordings: Sequence[Path], model: Path, progress: Progress = quietly
) -> dict[str, Cost]:
    ai, new, tracked = AI().load(model), [], []

    def step(frame: CameraReading) -> float:
        start = time.process_time()
        ai.step([frame])
        return 1000 * (time.process_time() - start)

    for recording in progress(recordings, "Timing"):
        frames = [frame.reading for frame in islice(open_recording(recording), MAX_FRAMES)]
        step(frames[0])  # which loads the kernels
        for frame in reversed(frames):
            ai.look_away()
            new.append(step(frame))
        frames += frames[-2:0:-1]
        tracked += [step(frames[(1 + k) % len(frames)]) for k in range(TRACKED)]
    return {"new": _cost(new), "tracked": _cost(tracked)}


def _cost(ms: list[float]) -> Cost:
    median, high = np.percentile(ms, [50, 95]).tolist()
    return Cost(len(ms), median, float(np.mean(ms)), high)
