"""What kind of thing each INPUT is, and what `monty learn` calls it. Nothing here reads a file."""

import os
import re
from collections.abc import Iterable
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from monty_ros.components.container import added_sources
from monty_ros.errors import MontyError
from monty_ros.names import check_name


class Kind(Enum):
    MESH = "a mesh (OBJ, PLY, STL, GLB)"
    PERCEPTS = "a percept file (.npz)"
    SOUND = "a WAV of knocks"
    SCENE = "a BOP scene folder"
    BAG = "a bag (.mcap, .db3, .bag, or a folder of them)"
    OTHER = "a recording that a project's data source reads"


RECORDINGS = Kind.SCENE, Kind.BAG, Kind.OTHER


# A file is known by its suffix, and a folder by what is in it. Any other folder is one of meshes.
SUFFIXES = {
    **dict.fromkeys((".obj", ".ply", ".stl", ".glb"), Kind.MESH),
    ".npz": Kind.PERCEPTS,
    ".wav": Kind.SOUND,
}
MARKERS = {"scene_camera.json": Kind.SCENE, "depth": Kind.SCENE}
# A file of a bag may be compressed as a whole, or still bear ROS 1's mark of being written.
BAG_FILE = re.compile(r".*\.(mcap|db3|bag)(\.zstd|\.active)?", re.IGNORECASE | re.DOTALL)
BAG_METADATA = "metadata.yaml"

# What exporters call a mesh whatever it shows. A folder that holds one lends it its own name.
STOCK_STEMS = {"textured", "textured_simple", "nontextured", "model", "mesh", "scene", "untitled"}


class Input(NamedTuple):
    kind: Kind
    path: Path
    name: str  # of the object, if it is learned
    source: str  # the INPUT as given


def find_inputs(sources: Iterable[str | Path]) -> list[Input]:
    """One input for each path, or for each mesh in a folder of them."""
    try:
        return [found for source in sources for found in _expand(str(source))]
    except OSError as error:
        raise MontyError(f"{error.filename}: {error.strerror}.") from error


def name_inputs(sources: Iterable[str | Path], name: str | None = None) -> list[Input]:
    """The inputs to learn, each once. They share a name only if the user gave it."""
    inputs = list({found.path.resolve(): found for found in find_inputs(sources)}.values())
    if name is not None:
        if len({found.source for found in inputs}) < len(inputs):
            raise MontyError("--name is for one object, not for a folder of several meshes.")
        return [found._replace(name=check_name(name)) for found in inputs]
    named: dict[str, Input] = {}
    for found in inputs:
        found = found._replace(name=check_name(found.name))
        if (other := named.setdefault(found.name, found)) is not found:
            raise MontyError(
                f"{other.path} and {found.path} would both be named {found.name!r}. "
                "Learn them one at a time, each with its own --name."
            )
    return list(named.values())


def kind_of(path: Path) -> Kind | None:
    """None for a folder of meshes, and for what is no input at all."""
    if not path.exists():
        raise MontyError(f"{path}: No such file or directory.")
    if any(source.reads(path) for source in added_sources()):
        return Kind.OTHER
    if not path.is_dir():
        is_bag = BAG_FILE.fullmatch(path.name) or path.name == BAG_METADATA
        return Kind.BAG if is_bag else SUFFIXES.get(path.suffix.lower())
    for marker, kind in MARKERS.items():
        if (path / marker).exists():
            return kind
    if bag_files(path) or ((path / BAG_METADATA).exists() and not _name_meshes(path, "")):
        return Kind.BAG
    return None


def bag_files(folder: Path) -> list[Path]:
    return [p for p in _listing(folder) if BAG_FILE.fullmatch(p.name) and not p.is_dir()]


def _expand(source: str) -> list[Input]:
    path = Path(source)
    if not source or not path.exists():
        raise MontyError(f"{source}: No such file or directory.")
    own_name = _own_name(path)
    if kind := kind_of(path):
        return [Input(kind, path, own_name, source)]
    if path.is_dir() and (meshes := _name_meshes(path, own_name)):
        return [Input(Kind.MESH, mesh, name, source) for mesh, name in meshes]
    inner = (each for each in _listing(path) if each.exists()) if path.is_dir() else ()
    if held := next(filter(kind_of, inner), None):
        raise MontyError(f"{source}: it holds inputs, but is none. Name each, such as {held}.")
    kinds = ", ".join(kind.value for kind in Kind if kind is not Kind.OTHER)
    raise MontyError(f"{source}: an input must be {kinds} or a folder of meshes.")


def _own_name(path: Path) -> str:
    if path.name == BAG_METADATA:  # every bag has one
        path = path.parent
    if path.is_dir():
        return Path(os.path.normpath(path.absolute())).name
    bag = BAG_FILE.fullmatch(path.name)
    return path.name[: bag.start(1) - 1] if bag else path.stem


def _name_meshes(folder: Path, own_name: str) -> list[tuple[Path, str]]:
    named = [(mesh, mesh.stem) for mesh in _meshes(folder)]
    if named and all(stem.lower() in STOCK_STEMS for _, stem in named):
        return [(mesh, own_name) for mesh, _ in named]
    folders = filter(Path.is_dir, _listing(folder))
    return named + [(mesh, inner.name) for inner in folders for mesh in _meshes(inner)]


def _meshes(folder: Path) -> list[Path]:
    paths = _listing(folder)
    return [p for p in paths if SUFFIXES.get(p.suffix.lower()) is Kind.MESH and not p.is_dir()]


def _listing(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
