"""`monty learn`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from monty_ros.cli.options import Inputs, Model, Units
from monty_ros.cli.output import note, say, working
from monty_ros.cli.recordings import Topics
from monty_ros.errors import MontyError

app = Typer()


@app.command()
def learn(
    inputs: Inputs,
    model: Model = None,
    name: Annotated[str | None, Option(help="Learn all the inputs as this one object.")] = None,
    units: Units = None,
    at: Annotated[
        str | None, Option(metavar="X,Y", help="A pixel of the object. By default, the centre.")
    ] = None,
    box: Annotated[
        str | None, Option(metavar="LEFT,TOP,RIGHT,BOTTOM", help="Pixels around the object.")
    ] = None,
    frame: Annotated[
        int | None, Option(metavar="N", help="The frame to point in. By default, the first.")
    ] = None,
    preview: Annotated[
        Path | None, Option(metavar="FILE.png", help="Only draw what it would take for the object.")
    ] = None,
    masks: Annotated[bool, Option("--masks", help="Use a BOP scene's mask_visib/.")] = False,
    topics: Topics = None,
) -> None:
    """Add objects to a memory, creating it if need be.

    In a recording, the camera goes around the object, or the object turns before the camera.

    Example: monty learn mug.obj scans/ --model kitchen.monty

    Example: monty learn mug.mcap --name mug --at 410,260 --model kitchen.monty
    """
    from monty_ros import files, index_cache, store
    from monty_ros.teaching import lessons

    pixel, corners = _pixels(at, "--at"), _pixels(box, "--box")
    if preview:
        from monty_ros.bodies.recordings.recording import open_recording
        from monty_ros.teaching import previews
        from monty_ros.teaching.choosing import Choice

        if len(inputs) > 1:
            raise MontyError("--preview draws one recording at a time.")
        with working():
            recording = open_recording(inputs[0], masks, topics or ())
            previews.preview(recording, Choice(pixel, corners, frame), preview)
        return say(f"Dots mark the object in {preview}. To learn it, leave out --preview.")
    with working() as progress:
        names = lessons.learn(
            *(inputs, model, name, units, progress),
            at=pixel,
            box=corners,
            frame=frame,
            masks=masks,
            topics=topics or (),
            tell=note,
        )
        if len(names) >= index_cache.LARGE:  # so that the first recognition need not wait for it
            index_cache.use_cache(store.load(model or files.default_memory()))
    say(f"Learned {', '.join(names)}. Saved to {model or files.default_memory()}.")


def _pixels(text: str | None, option: str) -> list[float] | None:
    if text is None:
        return None
    try:
        return [float(number) for number in text.strip("()[] ").replace(",", " ").split()]
    except ValueError:
        raise MontyError(f"{option} takes numbers of pixels and commas, not {text!r}.") from None
