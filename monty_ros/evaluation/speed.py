"""Every feature's CPU time, on a usual and a large input, beside a floor that it cannot beat."""

import resource
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count, cycle
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import soundfile
import trimesh

from monty_ros import store
from monty_ros.ai import AI
from monty_ros.bodies.recordings.bags.writer import BagWriter
from monty_ros.bodies.recordings.percept_files import read_percepts
from monty_ros.bodies.recordings.recording import open_recording
from monty_ros.bodies.twin.checks import check_known
from monty_ros.bodies.twin.scene import default_scene
from monty_ros.bodies.twin.solids import Solid
from monty_ros.codecs.headers import SECOND
from monty_ros.codecs.streams import encode_reading
from monty_ros.cortex.goals import Goal
from monty_ros.evaluation.bench import find_meshes, scratch
from monty_ros.evaluation.knocks import phone_knock
from monty_ros.evaluation.reach import Operator
from monty_ros.evaluation.scenes import write_scenes
from monty_ros.evaluation.showings import film, stage
from monty_ros.evaluation.walks import write_walks
from monty_ros.progress import Progress, quietly
from monty_ros.readings import CameraReading, Intrinsics, TouchReading
from monty_ros.senses.sound import SoundSensorModule
from monty_ros.senses.touch import TouchSensorModule
from monty_ros.senses.vision import VisionSensorModule
from monty_ros.teaching.lessons import learn

RUNS = 5  # of which the quickest counts
ENOUGH = 1.5  # seconds, after which no more are begun
TICKS = 100

Work = Callable[[], object]


class Case(NamedTuple):
    name: str
    work: Work
    floor: str = ""
    least: Work | None = None


@dataclass(frozen=True)
class Timing:
    name: str
    ms: float
    floor: str
    floor_ms: float | None


class Bench:
    """Each public method gives the cases of one group. Inputs are made of the built-in objects."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._folder, self._seed, self._meshes = folder, seed, find_meshes()
        self._rng, self._numbers = np.random.default_rng(seed), count()

    def start(self) -> Iterator[Case]:
        bare, numba = (partial(_python, "-c", code) for code in ("", "import numba"))
        yield Case("import monty_ros", partial(_python, "-c", "import monty_ros"), "Python", bare)
        yield Case("monty --help", partial(_monty, "--help"), "Python", bare)
        for kind, file in ("walk", self._walk), ("frame", self._scene):
            work = partial(_monty, "recognize", file, "--model", self._memory)
            yield Case(f"monty recognize, a {kind}", work, "import numba", numba)
        mug = self._meshes["mug"]
        yield Case("monty learn, a mesh", lambda: _monty("learn", mug, "--model", self._new()))
        score = partial(_monty, "evaluate", self._scene, "--model", self._memory)
        report = partial(score, "--report", self._new(".html"))
        yield Case("monty evaluate --report", report, "with no report", score)

    def learning(self) -> Iterator[Case]:
        def case(name: str, file: Path, least: Work) -> Case:
            return Case(f"learn {name}", lambda: learn(file, self._new(), "it"), "reading", least)

        for side in 160, 500:
            ring = trimesh.creation.torus(0.05, 0.02, 2 * side, side)
            ring.export(file := self._new(".ply"))
            read = partial(trimesh.load, file, process=False)
            yield case(f"{len(ring.faces):,} triangles", file, read)
        file = self._walk.parents[1] / "learn" / "mug.npz"
        yield case("14,000 percepts", file, lambda: dict(np.load(file)))
        knock = phone_knock(self._rng, "ceramic")
        soundfile.write(wav := self._new(".wav"), knock.samples, knock.rate)
        yield case("a knock", wav, partial(soundfile.read, wav))
        for way in "posed", "unposed":
            moments = [*stage(Solid.read(self._meshes["mug"]), np.eye(4), way, self._rng)]
            shown = film(moments, self._new(""), way == "posed", self._rng)
            yield case(f"{len(moments)} {way} frames", shown, partial(_decode, shown))

    def vision(self) -> Iterator[Case]:
        ai, eye = AI().load(self._memory), VisionSensorModule()

        def anew(frame: CameraReading) -> None:
            ai.look_away()
            ai.step([frame])

        for size, frame in ("VGA", self._frame), ("5 MP", _enlarged(self._frame, 4)):
            jpeg = cv2.imencode(".jpg", np.asarray(frame.rgb))[1]
            floor = "decoding a JPEG", partial(cv2.imdecode, jpeg, cv2.IMREAD_COLOR)
            yield Case(f"sense a frame, {size}", partial(eye.lattice, frame), *floor)
            yield Case(f"a new scene, {size}", partial(anew, frame), *floor)
            yield Case(f"a tracked frame, {size}", partial(ai.step, [frame]), *floor)

    def senses(self) -> Iterator[Case]:
        knock = phone_knock(self._rng, "ceramic")
        for knocks in 10, 100:
            sound = replace(knock, samples=np.tile(knock.samples, knocks))
            name = f"hear {knocks} knocks in {len(sound.samples) / sound.rate:.0f} s"
            hear = partial(lambda sound: SoundSensorModule().hear(sound), sound)
            yield Case(name, hear, "one FFT", partial(np.fft.rfft, sound.samples))
        for side in 4, 13:
            places = np.insert(np.indices((side, side)).reshape(2, -1).T * 0.002, 2, 0, axis=1)
            pad = partial(TouchReading, positions=places, normals=0 * places + (0, 0, 1))
            pressed = np.exp(-np.square((places - 0.003) / 0.002).sum(1))
            forces = [self._rng.normal(pressed * (k % 50 > 40), 0.002) for k in range(200)]
            felt = [pad(forces=f, noise=0.002, stamp=k / 200) for k, f in enumerate(forces)]
            feel = partial(lambda felt: [*map(TouchSensorModule().sense, felt)], felt)
            yield Case(f"feel a second of {side**2} taxels", feel)

    def voting(self) -> Iterator[Case]:
        walk = read_percepts(self._walk)
        for modules in 1, 10, 100:
            ai = AI(modules).load(self._memory)
            yield Case(f"recognise a walk, {modules} modules", partial(ai.recognize, walk))

    def twin(self) -> Iterator[Case]:
        for robot in "so101", "house":
            with default_scene(ai := AI(), robot, self._seed) as env:
                render = partial(env.world.bullet.getCameraImage, 320, 240)
                ticks = partial(lambda ai: [ai.tick() for _ in range(TICKS)], ai)
                yield Case(f"{TICKS} ticks, {robot}", ticks, "one PyBullet frame", render)
            with default_scene(operator := Operator(), robot, self._seed) as env:
                operator.finish()
                above = env.truth()["mug"][:3, 3], np.array([-0.6, 0.0, 0.8])
                goals = cycle(Goal("look", *above, distance) for distance in (0.25, 0.35))
                look = partial(lambda o, goals: o.pursue(next(goals)), operator, goals)
                yield Case(f"plan and make a look, {robot}", look)

    def memory(self) -> Iterator[Case]:
        path, models = self._memory, store.load(self._memory)
        data, size = path.read_bytes(), f"{len(models)} objects"
        copy = "writing", lambda: self._new().write_bytes(data)

        def merge() -> None:
            store.save(other := self._new(), {f"other {n}": m for n, m in models.items()})
            store.merge(other, path)

        yield Case(f"load {size}", partial(store.load, path), "reading", path.read_bytes)
        yield Case(f"load and index {size}", lambda: store.load(path).index)
        yield Case(f"save {size}", lambda: store.save(self._new(), models), *copy)
        yield Case(f"merge {size} with their doubles", merge)

    def bags(self) -> Iterator[Case]:
        for frames in 30, 300:
            with BagWriter(path := self._new(".mcap")) as bag:
                for n in range(frames):
                    for topic, kind, fields in encode_reading(replace(self._frame, stamp=n / 30)):
                        bag.write(topic, kind, n * SECOND // 30, fields)
            read = partial(lambda path: sum(1 for _ in open_recording(path)), path)
            yield Case(f"read a bag of {frames} frames", read, "reading", path.read_bytes)

    def _new(self, suffix: str = ".monty") -> Path:
        return self._folder / f"{next(self._numbers)}{suffix}"

    @cached_property
    def _memory(self) -> Path:
        learn([*self._meshes.values()], path := self._new())
        return path

    @cached_property
    def _walk(self) -> Path:
        [*write_walks({"mug": self._meshes["mug"]}, folder := self._new(""), 1, self._seed)]
        return next(folder.glob("test/*.npz"))

    @cached_property
    def _scene(self) -> Path:
        return next(write_scenes(self._meshes, self._new(""), 1, self._seed))

    @cached_property
    def _frame(self) -> CameraReading:
        return next(iter(open_recording(self._scene))).reading


GROUPS = tuple(name for name in vars(Bench) if not name.startswith("_"))


def bench_speed(
    groups: Sequence[str] = GROUPS, seed: int = 0, progress: Progress = quietly
) -> list[Timing]:
    for group in groups:
        check_known(group, GROUPS, "group")
    with scratch() as folder:
        bench = Bench(folder, seed)
        return [
            Timing(name, _ms(work), floor, _ms(least) if least else None)
            for group in progress(groups, "Timing")
            for name, work, floor, least in getattr(bench, group)()
        ]


def _ms(work: Work) -> float:
    """The first run may load kernels, so there are always two."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < RUNS and sum(times) < ENOUGH):
        start = _cpu()
        work()
        times.append(_cpu() - start)
    return 1000 * min(times)


def _cpu() -> float:
    uses = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(use.ru_utime + use.ru_stime for use in uses)


def _python(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


_monty = partial(_python, "-m", "monty_ros")


def _decode(folder: Path) -> None:
    for image in folder.glob("*/*.png"):
        cv2.imread(str(image), cv2.IMREAD_UNCHANGED)


def _enlarged(frame: CameraReading, times: int) -> CameraReading:
    (fx, fy, cx, cy), shift = frame.intrinsics, (times - 1) / 2
    depth, rgb = (np.asarray(a).repeat(times, 0).repeat(times, 1) for a in (frame.depth, frame.rgb))
    lens = Intrinsics(fx * times, fy * times, cx * times + shift, cy * times + shift)
    return replace(frame, depth=depth, rgb=rgb, intrinsics=lens)
