"""What benchmarks share: a set of meshes, and a folder to work in."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from monty_ros.bodies.recordings.inputs import Kind, name_inputs
from monty_ros.bodies.twin import catalogue
from monty_ros.bodies.twin.checks import check_known
from monty_ros.errors import MontyError


def find_meshes(
    folder: Path | None = None, skip: Sequence[str] = (), only: Sequence[str] = ()
) -> dict[str, Path]:
    """The meshes of a folder by the names that `learn` gives them, or else the built-in objects."""
    if folder is None:
        meshes = {name: catalogue.mesh_path(name) for name in catalogue.NAMES}
    else:
        meshes = {each.name: each.path for each in name_inputs([folder]) if each.kind is Kind.MESH}
    for name in (*skip, *only):
        check_known(name, meshes, "object")
    if not (names := set(only or meshes) - set(skip)):
        raise MontyError("A benchmark needs at least one mesh. Give it a folder of them.")
    return {name: path for name, path in meshes.items() if name in names}


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="monty-bench-") as folder:
        yield Path(folder)
