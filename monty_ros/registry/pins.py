"""What a project has installed: the pins in its monty.lock, and whether the disk agrees."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from monty_ros.components.catalogue import PACKAGES
from monty_ros.components.roles import role_at
from monty_ros.components.settings import project_folder, settings
from monty_ros.errors import MontyError
from monty_ros.folders import write_whole
from monty_ros.registry.entries import Entry, dump, parse, sha256
from monty_ros.registry.index import SHIPPED, Place, locate, newest, opened

LOCK = "monty.lock"
MEMORIES = "memories"
SEAL = "monty-seal"  # in a package's folder: the digest of its wheel and of what was unpacked


class Status(NamedTuple):
    name: str
    version: str
    kind: str
    state: str  # ok, missing, changed or misfit
    used_at: list[str]  # the keys that choose its components
    latest: str | None  # in the index, if there is one


def need_project() -> Path:
    if not (project := project_folder()):
        raise MontyError("There is no monty.yaml here, or above. Make a project with `monty init`.")
    return project


def read_pins(project: Path) -> dict[str, Entry]:
    file = project / LOCK
    return {pin.key: pin for pin in parse(file.read_bytes(), file)} if file.exists() else {}


def write_pins(project: Path, pins: dict[str, Entry]) -> None:
    write_whole(project / LOCK, dump(pins[key] for key in sorted(pins)))


def home(project: Path, entry: Entry) -> Path:
    if entry.kind == "memory":
        return project / MEMORIES / f"{entry.key}-{entry.version}.monty"
    return project / PACKAGES / entry.key


def seal(folder: Path, entry: Entry) -> str:
    files = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    kept = (file for file in files if not {"__pycache__", SEAL} & {*file.parts})
    digests = [(str(file), sha256(folder / file)) for file in kept]
    return hashlib.sha256(repr((entry.sha256, digests)).encode()).hexdigest()


def state(project: Path, pin: Entry) -> str:
    if not (path := home(project, pin)).exists():
        return "missing"
    if pin.kind == "memory":
        return "ok" if sha256(path) == pin.sha256 else "changed"
    if not ((path / SEAL).is_file() and (path / SEAL).read_text() == seal(path, pin)):
        return "changed"
    return "misfit" if pin.misfit else "ok"


def used_at(pin: Entry) -> list[str]:
    names = {(each.role, each.name) for each in pin.components}
    uses = {key[:-4]: each.value for key, each in settings().items() if key.endswith(".use")}
    return [s for s, use in uses.items() if (role := role_at(s)) and (role.name, use) in names]


def status(place: Place = None) -> list[Status]:
    project, latest = need_project(), {}
    pins = read_pins(project)
    if pins and locate(place) != SHIPPED:
        with opened(place) as index:
            latest = {entry.key: entry.version for entry in newest(index.entries)}
    return [
        Status(pin.name, pin.version, pin.kind, state(project, pin), used_at(pin), latest.get(key))
        for key, pin in pins.items()
    ]
