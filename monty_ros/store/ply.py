"""An object model as a coloured point cloud, for any 3-D viewer."""

from pathlib import Path

import numpy as np

from monty_ros.cortex import colour
from monty_ros.errors import MontyError
from monty_ros.names import check_among
from monty_ros.store.database import explained
from monty_ros.store.memories import load

VERTEX = np.dtype([("location", "<f4", 3), ("normal", "<f4", 3), ("rgb", "u1", 3)])


def export(path: str | Path, name: str, out: str | Path) -> int:
    """Write an object's points as a PLY, in metres in its own frame. Returns how many."""
    if (out := Path(out)).suffix.lower() != ".ply":
        raise MontyError(f"{out}: an export is a PLY. Give a path that ends in .ply.")
    memory = load(path)
    if not len(points := memory[check_among(name, memory)].points):
        raise MontyError(f"{name!r} has only been heard, so it has no points to export.")
    vertices = np.empty(len(points), VERTEX)
    vertices["location"], vertices["normal"] = points["location"], points["normal"]
    vertices["rgb"] = colour.to_rgb(points["colour"])
    header = [
        *("ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"),
        *(f"property float {axis}" for axis in ("x", "y", "z", "nx", "ny", "nz")),
        *(f"property uchar {channel}" for channel in ("red", "green", "blue")),
        "end_header\n",
    ]
    with explained(out):
        if out.exists():  # such as the mesh that it was learned from
            raise MontyError("it exists already. Remove it, or give another path.")
        out.write_bytes("\n".join(header).encode() + vertices.tobytes())
    return len(points)
