"""The built-in household objects, as mesh files."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from monty_ros.bodies.twin.checks import check_known
from monty_ros.bodies.twin.household import DESIGNS
from monty_ros.bodies.twin.shapes import triangulate

NAMES = tuple(DESIGNS)


def material(name: str) -> str:
    check_known(name, NAMES, "built-in object")
    return DESIGNS[name][1]


@cache
def mesh_path(name: str) -> Path:
    """NAME.obj, in metres, beside its MTL and PNG. They last as long as this process."""
    check_known(name, NAMES, "built-in object")
    vertices, faces, uv, texture = triangulate(DESIGNS[name][0]())
    path = Path(tempfile.mkdtemp(dir=_folder().name), f"{name}.obj")
    Image.fromarray(texture).save(path.with_suffix(".png"), compress_level=1)
    path.with_suffix(".mtl").write_text(f"newmtl {name}\nKd 1 1 1\nmap_Kd {name}.png\n")
    with path.open("w") as file:
        file.write(f"mtllib {name}.mtl\nusemtl {name}\n")
        np.savetxt(file, vertices, "v %.6f %.6f %.6f")
        np.savetxt(file, uv, "vt %.6f %.6f")
        np.savetxt(file, np.repeat(faces + 1, 2, axis=1), "f %d/%d %d/%d %d/%d")
    return path


@cache
def _folder() -> "tempfile.TemporaryDirectory[str]":
    """Objects are quick to make, so each process makes its own: none is stale or half written."""
    return tempfile.TemporaryDirectory(prefix="monty-objects-")
