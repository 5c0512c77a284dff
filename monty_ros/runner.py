"""The robot in one process: what `monty run` does."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from monty_ros import store
from monty_ros.actions import Result
from monty_ros.agenda import Job
from monty_ros.agents import check_agents
from monty_ros.ai import AI
from monty_ros.bodies.hardware.connect import Device, check_port
from monty_ros.bodies.recordings.recorder import record_run
from monty_ros.components.container import container
from monty_ros.components.settings import CHOICES, config, model_file, overridden
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Rig
from monty_ros.names import check_among

if TYPE_CHECKING:
    from monty_ros.bodies.twin.environment import Environment

MODES = CHOICES["run.mode"]


class Devices(NamedTuple):
    """A real arm's, which only the mode hardware may use. They replace those of the settings."""

    port: Device = None
    finger_port: Device = None
    calibration: Device = None
    enable: bool = False

    @property
    def given(self) -> dict[str, str]:
        return {name: str(v) for name, v in zip(self._fields[:3], self, strict=False) if v}


NO_DEVICES = Devices()


def run(
    job: str | None = None,
    mode: str | None = None,
    robot: str | Path | None = None,
    model: str | Path | None = None,
    devices: Devices = NO_DEVICES,
    seconds: float | None = None,
    record: str | Path | None = None,
    on_result: Callable[[Result], object] = print,
    note: Callable[[str], object] = print,
    watch: Callable[[AI, "Environment | None"], object] | None = None,
) -> None:
    """Run until the job ends, the seconds pass or it is interrupted.

    What is not given comes from the settings `run.*`. `watch` is called once the AI has its body.
    """
    mode = config("run.mode") if mode is None else mode
    job = (config("run.job") or None) if job is None else job
    has_arm = _check(mode, devices, seconds)
    real = mode == "hardware"
    ours = not container().is_swapped(f"bodies.{mode}")
    robot = robot or config("run.robot") or ("camera" if real and ours and not has_arm else "so101")
    ai = _recall(job, model, model_file(real))
    if ours:
        check_agents(Rig.load(robot), ai.agents)
    ai.keeper.on_saved = note
    ai.subscribe(on_result)
    with embody(ai, mode, robot, devices) as env, record_run(record, ai, robot, job, env):
        if watch:
            watch(ai, env)
        if ai.run(job, seconds) is None and job:
            note(f"It stopped before {job!r} was done.")


def embody(
    ai: AI, mode: str, robot: str | Path, devices: Devices = NO_DEVICES
) -> AbstractContextManager[Any]:
    """Give an AI the body of a mode. It yields the twin, if the readings are in its frame."""
    given = {f"bodies.{mode}.{name}": value for name, value in devices.given.items()}
    with overridden(given, "a flag"):
        body = container().make(f"bodies.{mode}")
    if body.real and mode != "hardware":
        raise MontyError(f"bodies.{mode} is a real robot, which only the mode hardware may move.")
    return body.embody(ai, str(robot), devices.enable)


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


def _check(mode: str, devices: Devices, seconds: float | None) -> bool:
    """It returns whether a port is named, the arm's or that of a fingertip on it."""
    serial = mode == "hardware" and not container().is_swapped("bodies.hardware")
    chosen = (config("bodies.hardware") if serial else {}) | devices.given
    ports = [chosen[name] for name in ("port", "finger_port") if chosen.get(name)]
    for port in ports:
        check_port(port)
    if mode not in MODES:
        raise MontyError(f"A mode is one of {', '.join(MODES)}, not {mode!r}.")
    if devices.given and mode != "hardware":
        option = f"--{next(iter(devices.given)).replace('_', '-')}"
        raise MontyError(f"The mode {mode} uses no real device. Leave out {option}.")
    if seconds is not None and not seconds > 0:
        raise MontyError(f"--seconds must be above 0, not {seconds}.")
    return bool(ports)
