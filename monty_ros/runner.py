"""The robot in one process: what `monty run` does."""

from collections.abc import Callable
from pathlib import Path

from monty_ros import store
from monty_ros.actions import Result
from monty_ros.ai import AI
from monty_ros.components.settings import data_directory
from monty_ros.errors import MontyError

MODES = "sim", "hil", "hardware"


def twin_memory() -> Path:
    """What the twin learns is kept apart from what is learned of the real world."""
    return data_directory() / "twin.monty"


def run(
    job: str | None = None,
    mode: str = "sim",
    robot: str | Path = "so101",
    model: str | Path | None = None,
    port: str | Path | None = None,
    seconds: float | None = None,
    on_result: Callable[[Result], object] = print,
    note: Callable[[str], object] = print,
) -> None:
    """Run in the default scene until the job ends, the seconds pass or it is interrupted."""
    _check(mode, port, seconds)
    from monty_ros.bodies.twin.scene import default_scene

    path, ai = Path(model or twin_memory()), AI()
    store.check_writable(path)
    if path.exists() and path.stat().st_size:
        ai.load(path)
    before = dict(ai.memory)
    ai.subscribe(on_result)
    try:
        with default_scene(ai, robot):
            if ai.run(job, seconds) is None and job:
                note(f"Time ran out before {job!r} was done.")
    finally:  # however it ends, what was learned is kept
        learned = {name: new for name, new in ai.memory.items() if new is not before.get(name)}
        if learned:
            store.save(path, learned, job or "explore", taught=job not in (None, "explore"))
            note(f"Learned {', '.join(learned)}. Saved to {path}.")


def _check(mode: str, port: str | Path | None, seconds: float | None) -> None:
    if port is not None and not Path(port).exists():
        raise MontyError(f"There is no device at {port}. Plug in the arm, or correct --port.")
    if mode not in MODES:
        raise MontyError(f"A mode is one of {', '.join(MODES)}, not {mode!r}.")
    if mode != "sim":
        raise MontyError(f"The mode {mode} does not exist yet. Only sim does: use --mode sim.")
    if port is not None:
        raise MontyError("The mode sim moves no real arm. Leave out --port.")
    if seconds is not None and not seconds > 0:
        raise MontyError(f"--seconds must be above 0, not {seconds}.")
