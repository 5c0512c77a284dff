"""A recording through the AI again: what `monty replay` does. It never writes the memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from monty_ros import files, store
from monty_ros.actions import Result
from monty_ros.ai import AI
from monty_ros.bodies.recordings.bags.player import Player
from monty_ros.bodies.recordings.playback import Playback, is_run
from monty_ros.bodies.recordings.recorder import mind_settings
from monty_ros.components.settings import overrides
from monty_ros.errors import MontyError
from monty_ros.progress import Progress, quietly
from monty_ros.warmup import warm_mind


def replay(
    bag: str | Path,
    model: str | Path | None = None,
    robot: str | Path | None = None,
    topics: Sequence[str] = (),
    progress: Progress = quietly,
) -> Iterator[Result]:
    """The Results of a run that `--record` wrote, or else those of a bag's camera frames.

    `model` is by default the file that the run had. `robot` is for a run whose URDF has moved.
    """
    player = Player(bag, topics)
    if not is_run(player.bag):
        ai = AI().load(model or files.default_memory())
        warm_mind(ai)
        yield from files.recognize_recording(ai, player.recording(), progress)
        return
    body = Playback(player.bag, robot)
    _check_settings(body)
    ai = AI(body.learning_modules).attach(body)
    if body.objects:
        _remember(ai, body, model)
    for _ in progress(range(len(body)), str(bag)):
        ai.observe_environment()
        if body.job is not None:
            ai.cancel(everything=True)
        if body.job:
            ai.start(body.job)
        yield from (replace(a, source=str(bag)) for a in ai.act() if isinstance(a, Result))


def _check_settings(body: Playback) -> None:
    """They are compared, and not taken from the file, as a setting can name code to run."""
    then, now = body.settings, mind_settings()
    meant = tuple(f"{key.removesuffix('.use')}." for key in overrides())
    changes = [
        f"{key} was {then.get(key, 'not set')}, and is {now.get(key, 'not set')}"
        for key in sorted({*then, *now})
        if then.get(key) != now.get(key) and not f"{key}.".startswith(meant)
    ]
    if changes:
        raise MontyError(
            f"{body.bag.source} was recorded under other settings: {'; '.join(changes[:5])}. "
            "Replay it in its own project, or choose each value with `monty --set KEY=VALUE`."
        )


def _remember(ai: AI, body: Playback, model: str | Path | None) -> None:
    """What it knew when the run began, though the run may have added to that memory."""
    path = model or body.model
    if not path or not (model or Path(path).is_file()):
        raise MontyError(
            f"{body.bag.source}: give the memory that this run began with, as --model."
        )
    kept = Path(path).is_file() and body.snapshot in ((s.id, s.time) for s in store.log(path))
    known = store.load(f"{path}@{body.snapshot[0]}" if kept else path)
    if missing := [name for name in body.objects if name not in known]:
        raise MontyError(f"{path} lacks {missing[0]!r}, which the recorded run knew. Give --model.")
    ai.memory.update({name: known[name] for name in body.objects})
    ai.memory.sightings |= body.sightings
