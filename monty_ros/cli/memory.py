"""`monty memory`: a memory, and its history."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from monty_ros.cli.options import Json, Model
from monty_ros.cli.output import say, say_json, say_table, working
from monty_ros.errors import MontyError

app = Typer(
    help="Look into a memory, and into its history.\n\nExample: monty memory log",
    no_args_is_help=True,
)

Name = Annotated[str, Argument(metavar="NAME")]
Version = Annotated[
    str | None, Argument(metavar="[VERSION]", help="A tag, or a number in the log.")
]


@app.command("list")
def list_(model: Model = None, as_json: Json = False) -> None:
    """List the objects, and where and when a robot last saw each.

    Example: monty memory list --model kitchen.monty@monday --json
    """
    from monty_ros import store

    rows: list[tuple[dict[str, object], str]] = []
    for name, seen in store.last_seen(_path(model)).items():
        if seen is None:
            rows.append(({"name": name}, name))
            continue
        position = seen.pose[:3, 3].tolist()
        last = {"time": seen.time, "position": position, "frame_id": seen.frame_id}
        where = "({:.2f}, {:.2f}, {:.2f}) m".format(*position)
        text = f"{name}  last seen {_when(seen.time)} at {where} in {seen.frame_id}"
        rows.append(({"name": name, "last_seen": last}, text))
    if as_json:
        return say_json([entry for entry, _ in rows])
    for _, text in rows:
        say(text)


@app.command()
def log(model: Model = None, as_json: Json = False) -> None:
    """List the versions, newest first.

    Example: monty memory log --model kitchen.monty
    """
    from monty_ros import store

    snapshots = store.log(_path(model))
    if as_json:
        return say_json([snapshot._asdict() for snapshot in snapshots])
    rows = [
        (s.id, _when(s.time), "taught" if s.taught else "automatic", " ".join(s.tags), s.message)
        for s in snapshots
    ]
    say_table(("Version", "Saved", "Kind", "Tags", "Change"), rows, left=5)


@app.command()
def tag(
    name: Name,
    version: Version = None,
    delete: Annotated[bool, Option("--delete", help="Take the tag away.")] = False,
    model: Model = None,
) -> None:
    """Name a version, by default the latest. FILE@NAME then opens it.

    Example: monty memory tag monday --model kitchen.monty
    """
    from monty_ros import store

    if delete:
        store.untag(_path(model), name)
        return say(f"Deleted the tag {name}.")
    say(f"Tagged version {store.tag(_path(model), name, version)} as {name}.")


@app.command()
def checkout(
    version: Annotated[str, Argument(metavar="VERSION", help="A tag, or a number in the log.")],
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...", help="Only these.")] = None,
    model: Model = None,
) -> None:
    """Go back to a version. The present one stays in the log.

    Example: monty memory checkout monday mug --model kitchen.monty
    """
    from monty_ros import store

    say(f"Checked out {version}, as version {store.checkout(_path(model), version, names or ())}.")


@app.command()
def diff(
    old: Annotated[
        str | None, Argument(metavar="[OLD]", help="By default, the last but one.")
    ] = None,
    new: Annotated[str | None, Argument(metavar="[NEW]", help="By default, the latest.")] = None,
    model: Model = None,
    as_json: Json = False,
) -> None:
    """Show what changed between two versions.

    Example: monty memory diff monday --model kitchen.monty
    """
    from monty_ros import store

    changes = store.diff(_path(model), old, new)
    if as_json:
        return say_json(changes._asdict())
    renamed = [f"{old} -> {new}" for old, new in changes.renamed.items()]
    for kind, names in (changes._asdict() | {"renamed": renamed}).items():
        for name in names:
            say(f"{kind:10}{name}")


@app.command()
def rename(
    old: Annotated[str, Argument(metavar="OLD")],
    new: Annotated[str, Argument(metavar="NEW")],
    model: Model = None,
) -> None:
    """Give an object another name.

    Example: monty memory rename object-3 "blue mug" --model kitchen.monty
    """
    from monty_ros import store

    say(f"Renamed {old} to {new}, in version {store.rename(_path(model), old, new)}.")


@app.command()
def forget(names: Annotated[list[str], Argument(metavar="NAME...")], model: Model = None) -> None:
    """Take objects out. Earlier versions still have them.

    Example: monty memory forget object-3 object-4 --model kitchen.monty
    """
    from monty_ros import store

    say(f"Forgot {', '.join(names)}, in version {store.forget(_path(model), names)}.")


@app.command()
def merge(
    other: Annotated[Path, Argument(metavar="OTHER", help="A memory, which is only read.")],
    model: Model = None,
    as_json: Json = False,
) -> None:
    """Take in another memory, joining the objects that both have.

    Example: monty memory merge upstairs.monty --model kitchen.monty
    """
    from monty_ros import store

    with working() as progress:
        merger = store.merge(_path(model), other, progress)
    if as_json:
        return say_json(merger._asdict())
    for kind, names in merger._asdict().items():
        for old, new in names.items():
            say(f"{kind:8}{old}" + (f" -> {new}" if new != old else ""))


@app.command()
def export(
    name: Name,
    out: Annotated[Path, Argument(metavar="FILE.ply")],
    model: Model = None,
) -> None:
    """Write an object as a coloured point cloud.

    Example: monty memory export mug mug.ply --model kitchen.monty
    """
    from monty_ros import store

    say(f"Wrote {store.export(_path(model), name, out):,} points to {out}.")


@app.command()
def verify(model: Model = None, as_json: Json = False) -> None:
    """Check every object of every version. The exit status is 2 if any is damaged.

    Example: monty memory verify --model kitchen.monty
    """
    from monty_ros import store

    faults = store.verify(path := _path(model))
    if as_json:
        say_json({"whole": not faults, "faults": faults})
    else:
        for line in faults or [f"{path} is whole."]:
            say(line)
    if faults:
        raise MontyError(
            f"{path}: {faults[0]} Learn it again, check out an earlier version, or restore a copy."
        )


@app.command()
def prune(
    keep: Annotated[int, Option(min=1, help="The newest versions to keep, of any kind.")] = 1,
    model: Model = None,
) -> None:
    """Drop automatic versions, and shrink the file. Taught and tagged ones stay.

    Example: monty memory prune --model kitchen.monty
    """
    from monty_ros import store

    dropped = store.prune(path := _path(model), keep)
    say(f"Dropped {dropped} versions. {path} takes {path.stat().st_size / 1e6:.1f} MB.")


def _path(model: Path | None) -> Path:
    from monty_ros.files import default_memory

    return model or default_memory()


def _when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))
