"""A memory as one page of HTML: what `monty view` does."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from monty_ros import store
from monty_ros.components.settings import data_directory
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.insights import html
from monty_ros.insights.portraits import SIDES, UNSEEN, coverage, portrait
from monty_ros.progress import Progress, quietly
from monty_ros.store.lineage import lineage

MAX_CHANGES = 20  # of one object; the newest are shown


def write_gallery(
    model: str | Path, out: str | Path | None = None, progress: Progress = quietly
) -> Path:
    """It only reads the memory. By default the page goes in insights/, in the data directory."""
    path = Path(out or data_directory() / "insights" / f"{Path(model).name}.html")
    html.check_page(path)
    memory, changes = store.load(model), lineage(model)
    cards = [
        {"name": name, "changes": changes.get(name, []), "seen": memory.sightings.get(name)}
        | _card(memory[name])
        for name in progress([*memory], "Drawing")
    ]
    page = html.render(
        "gallery.html",
        model=model,
        cards=cards,
        damaged=[name for name in changes if name not in memory],
        sides=SIDES,
        unseen=UNSEEN,
        most=MAX_CHANGES,
        when=lambda seconds: time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds)),
    )
    html.write(path, page)
    return path.absolute()


def _card(model: ObjectModel) -> dict[str, Any]:
    if not len(model.points):
        return {"model": model}
    sides = [portrait(model, each, size=64) for each in SIDES.values()]
    return {
        "model": model,
        "picture": html.embedded(portrait(model, size=240)),
        "sides": html.embedded(np.hstack(sides)),
        "coverage": coverage(model),
        "size": (100 * np.ptp(model.points["location"], axis=0)).tolist(),
    }
