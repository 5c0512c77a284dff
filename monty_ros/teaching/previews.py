"""A picture of the frame that the user points in, with pixel numbers along its sides."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from monty_ros.bodies.recordings.frames import Recording
from monty_ros.errors import MontyError
from monty_ros.teaching.choosing import Choice
from monty_ros.teaching.sights import Sight
from monty_ros.teaching.studies import choose_in, chosen_frame


def preview(recording: Recording, choice: Choice, file: Path) -> None:
    """Dots mark what would be learned. If nothing would, it draws the frame, and then fails."""
    if file.suffix.lower() != ".png":
        raise MontyError(f"{file}: name a file that ends in .png.")
    frame = chosen_frame(recording, choice)
    reading, sight = frame.reading, Sight(frame.reading)
    figure = Figure((9, 7), layout="constrained")
    axes = figure.subplots()
    axes.imshow(np.ma.masked_equal(reading.depth, 0) if reading.rgb is None else reading.rgb)
    axes.set(title=f"Frame {frame.number}", xlabel="X", ylabel="Y")
    axes.locator_params(nbins=16)
    axes.grid(alpha=0.3)
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        x, y = sight.pixels[choose_in(frame, sight, choice)[0]].T
        axes.scatter(x, y, s=2, c="magenta", lw=0)
    except MontyError as error:
        raise MontyError(f"{error} The frame is in {file}.") from None
    finally:
        figure.savefig(file)
