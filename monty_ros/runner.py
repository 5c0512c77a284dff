"""The robot in one process: what `monty run` does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from monty_ros import store
from monty_ros.actions import Result
from monty_ros.agenda import Job
from monty_ros.ai import AI
from monty_ros.bodies.hardware.connect import Device, check_port, connect
from monty_ros.bodies.recordings.recorder import record_run
from monty_ros.components.settings import data_directory
from monty_ros.errors import MontyError
from monty_ros.files import default_memory
from monty_ros.names import check_among

if TYPE_CHECKING:
    from monty_ros.bodies.twin.environment import Environment

MODES = "sim", "hil", "hardware"
Note = Callable[[str], object]


class Devices(NamedTuple):
    """A real arm's, which only the mode hardware may use."""

    port: Device = None
    finger_port: Device = None
    calibration: Device = None
    enable: bool = False


NO_DEVICES = Devices()


def twin_memory() -> Path:
    """What the twin learns is kept apart from what is learned of the real world."""
    return data_directory() / "twin.monty"


def run(
    job: str | None = None,
    mode: str = "sim",
    robot: str | Path | None = None,
    model: str | Path | None = None,
    devices: Devices = NO_DEVICES,
    seconds: float | None = None,
    record: str | Path | None = None,
    on_result: Callable[[Result], object] = print,
    note: Note = print,
) -> None:
    """Run until the job ends, the seconds pass or it is interrupted.

    The robot is by default so101, but real hardware with no port is a camera alone.
    """
    _check(mode, devices, seconds)
    real = mode == "hardware"
    robot = robot or ("camera" if real and not devices.port else "so101")
    ai = _recall(job, model, default_memory() if real else twin_memory())
    ai.keeper.on_saved = note
    ai.subscribe(on_result)
    with embody(ai, mode, robot, devices, note) as env, record_run(record, ai, robot, job, env):
        if ai.run(job, seconds) is None and job:
            note(f"It stopped before {job!r} was done.")


@contextmanager
def embody(
    ai: AI, mode: str, robot: str | Path, devices: Devices = NO_DEVICES, note: Note = print
) -> Iterator["Environment | None"]:
    """Give an AI the body of a mode. It yields the twin, if the readings are in its frame."""
    if mode == "hardware":
        with connect(robot, *devices[:3], note=note) as body:
            if devices.enable:
                body.check_camera()
                body.enable()
            elif body.controller:
                body = body.as_camera()
                note("The motors wait for --enable. Until then it only looks, from where it is.")
            ai.attach(body)
            yield None
        return
    from monty_ros.bodies.hil.robot import in_the_loop
    from monty_ros.bodies.twin.scene import default_scene

    with (
        default_scene(ai, robot) as env,
        in_the_loop(ai) if mode == "hil" else nullcontext() as hil,
    ):
        yield None if hil and not hil.body.controller else env


def _recall(job: str | None, model: str | Path | None, usual: Path) -> AI:
    """An AI with its memory. A job that cannot be done is refused before any motor is on."""
    ai, asked = AI(), Job.parse("explore" if job is None else job)
    if asked.verb in ("explore", "learn"):
        return ai.open(model or usual)
    if model or store.is_begun(usual):
        ai.load(model or usual)
    if asked.verb == "find":
        check_among(asked.name, ai.memory)
    return ai


def _check(mode: str, devices: Devices, seconds: float | None) -> None:
    for port in filter(None, devices[:2]):
        check_port(port)
    if mode not in MODES:
        raise MontyError(f"A mode is one of {', '.join(MODES)}, not {mode!r}.")
    for name, value in zip(Devices._fields, devices[:3], strict=False):
        if value is not None and mode != "hardware":
            option = f"--{name.replace('_', '-')}"
            raise MontyError(f"The mode {mode} uses no real device. Leave out {option}.")
    if seconds is not None and not seconds > 0:
        raise MontyError(f"--seconds must be above 0, not {seconds}.")
