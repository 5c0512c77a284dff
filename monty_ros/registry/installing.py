"""Installing into a project. All is made ready aside, and moved into place only at the end."""

import json
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from monty_ros.components import catalogue
from monty_ros.components.values import nearest
from monty_ros.errors import MontyError
from monty_ros.folders import locked
from monty_ros.registry.entries import Entry
from monty_ros.registry.index import Index, Place, opened, shown
from monty_ros.registry.pins import (
    SEAL,
    home,
    need_project,
    read_pins,
    seal,
    state,
    used_at,
    write_pins,
)
from monty_ros.registry.wheels import describe, pip


class Download(NamedTuple):
    """A file that is to be installed."""

    what: str  # such as NAME==VERSION
    source: str
    sha256: str


class _Step(NamedTuple):
    entry: Entry
    file: Path
    needs: list[Download]  # that are not yet in this Python's environment


def install(
    wanted: Sequence[str] = (),
    place: Place = None,
    approve: Callable[[list[Download]], bool] = lambda _: True,
) -> dict[Entry, Path]:
    """Each NAME, NAME==VERSION or NAME@TAG; with none, what monty.lock pins and the disk lacks.

    `approve` is shown every file first. No code of theirs is run. Returns where each now is.
    """
    with _changing() as (project, pins, work), ExitStack() as indexes:
        lacking = [pin for pin in pins.values() if _lacks(project, pin)]
        if not (wanted or lacking):
            return {}
        index = indexes.enter_context(opened(place))
        chosen = [_pinned(index.find(each), pins) for each in wanted] if wanted else lacking
        if len({entry.key for entry in chosen}) < len({*map(str, chosen)}):
            raise MontyError("A project holds one version of each. Name only one.")
        new = {e.key: e for e in chosen if pins.get(e.key) != e or e in lacking}
        steps = [_plan(project, index, entry, work) for entry in new.values()]
        after = pins | {step.entry.key: step.entry for step in steps}
        _check_together(after)
        own = [Download(str(e), f"{index.name}/{e.file}", e.sha256) for e in new.values()]
        if not steps:
            return {}
        if not approve([*own, *(need for step in steps for need in step.needs)]):
            raise MontyError("Nothing was installed.")
        moves = [(_unpack(step), home(project, step.entry)) for step in steps]
        old = [pins[key] for key in new if key in pins]
        _swap(project, work, old, moves, after)
        return {step.entry: home(project, step.entry) for step in steps}


def uninstall(names: Sequence[str]) -> list[Path]:
    """Returns the memories that were left in place, as something has since been learned in them."""
    with _changing() as (project, pins, work):
        old = []
        for name in dict.fromkeys(canonicalize_name(re.split("==|@", n)[0]) for n in names):
            if name not in pins:
                raise MontyError(f"This project has not installed {name!r}. {nearest(name, pins)}")
            if slots := used_at(pin := pins.pop(name)):
                raise MontyError(f"{slots[0]} uses {pin.name}. Choose another there first.")
            old.append(pin)
        _swap(project, work, old, [], pins)
        return [path for pin in old if (path := home(project, pin)).exists()]


@contextmanager
def _changing() -> Iterator[tuple[Path, dict[str, Entry], Path]]:
    project = need_project()
    with locked(project), tempfile.TemporaryDirectory(prefix=".monty-", dir=project) as work:
        yield project, read_pins(project), Path(work)
    catalogue.refresh()


def _lacks(project: Path, pin: Entry) -> bool:
    """A memory that has changed has been learned in, and is the user's."""
    found = state(project, pin)
    return found == "missing" or (found == "changed" and pin.kind == "package")


def _pinned(entry: Entry, pins: dict[str, Entry]) -> Entry:
    """A version that is pinned keeps its hash, whatever the index says of it now."""
    pin = pins.get(entry.key)
    return pin if pin and str(pin) == str(entry) else replace(entry, requires=())


def _plan(project: Path, index: Index, entry: Entry, work: Path) -> _Step:
    if not entry.file:
        raise MontyError(f"{entry.name} is built in, and needs no installing.")
    if entry.misfit:
        raise MontyError(f"{entry} cannot be installed. {entry.misfit}")
    (folder := work / entry.key).mkdir()
    file = index.fetch(entry, folder)
    if entry.kind == "memory":
        from monty_ros import store

        if state(project, entry) == "changed":
            raise MontyError(f"{home(project, entry)} exists, and differs. Move it away first.")
        if faults := store.verify(file):
            raise MontyError(f"{entry} is damaged. {faults[0]}")
        return _Step(entry, file, [])
    if (true := describe(file)).misfit:
        raise MontyError(f"{entry} cannot be installed. {true.misfit}")
    if (true.key, true.version, {*true.contents}) != (entry.key, entry.version, {*entry.contents}):
        raise MontyError(f"{entry.file} is not what the index says: it is {true}, {true.contents}.")
    needs = _needs(project, entry, file)
    return _Step(replace(entry, requires=tuple(need.what for need in needs)), file, needs)


def _needs(project: Path, entry: Entry, wheel: Path) -> list[Download]:
    """pip's own plan. It takes only wheels, as building anything else would run its code."""
    (pinned := wheel.with_name("constraints.txt")).write_text("\n".join(entry.requires))
    flags = "--dry-run", "--report=-", "--only-binary=:all:", "--constraint", pinned
    report = json.loads(pip("install", "--break-system-packages", *flags, wheel))["install"]
    found = {canonicalize_name(each["metadata"]["name"]): each for each in report}
    for name in (entry.key, *found):
        for had in metadata.distributions(name=name):
            if project / catalogue.PACKAGES not in Path(str(had.locate_file(""))).parents:
                raise MontyError(
                    f"{entry} would replace {had.name} {had.version} in this Python's "
                    "environment, which a project may not do. Change that with pip first."
                )
    return [
        Download(
            f"{name}=={each['metadata']['version']}",
            shown(each["download_info"]["url"]),
            each["download_info"]["archive_info"].get("hashes", {}).get("sha256", ""),
        )
        for name, each in found.items()
        if name != entry.key
    ]


def _check_together(pins: dict[str, Entry]) -> None:
    """No two may bring one component's name, or two versions of one library."""
    others = (c for c in catalogue.installed() if canonicalize_name(c.package) not in pins)
    owners = {each[:2]: each.package for each in others}
    versions: dict[str, str] = {}
    for pin in pins.values():
        for each in pin.components:
            if (owner := owners.setdefault(each[:2], pin.name)) != pin.name:
                raise MontyError(f"{pin.name} and {owner} both have a {each.role} {each.name}.")
        for need in (f"{pin.key}=={pin.version}", *pin.requires):
            if (other := versions.setdefault(need.split("==")[0], need)) != need:
                raise MontyError(f"This project cannot have both {need} and {other}.")


def _unpack(step: _Step) -> Path:
    """pip checks each hash again, so that what it installs is what was shown."""
    if step.entry.kind == "memory":
        return step.file
    own = Download(step.file.as_uri(), "", step.entry.sha256)
    lines = (f"{each.what} --hash=sha256:{each.sha256}\n" for each in (own, *step.needs))
    (listed := step.file.with_name("requirements.txt")).write_text("".join(lines))
    flags = "--no-deps", "--no-compile", "--no-user", "--only-binary=:all:", "--require-hashes"
    pip("install", *flags, "--target", folder := step.file.with_name("unpacked"), "-r", listed)
    (folder / SEAL).write_text(seal(folder, step.entry))
    return folder


def _swap(
    project: Path,
    work: Path,
    old: list[Entry],
    moves: list[tuple[Path, Path]],
    pins: dict[str, Entry],
) -> None:
    """Take out the old, move in the new, and pin it. If any of that fails, all is put back."""
    going = [home(project, p) for p in old if p.kind == "package" or state(project, p) == "ok"]
    going = [path for path in dict.fromkeys((*going, *(to for _, to in moves))) if path.exists()]
    with ExitStack() as undo:
        for source, target in [*((p, work / f".old-{n}") for n, p in enumerate(going)), *moves]:
            for folder in reversed(target.parents):
                if not folder.exists():
                    folder.mkdir()
                    undo.callback(folder.rmdir)
            shutil.move(source, target)
            undo.callback(shutil.move, target, source)
        write_pins(project, pins)
        undo.pop_all()
