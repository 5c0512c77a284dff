"""Mesh files: OBJ, PLY, STL and GLB."""

from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from monty_ros.bodies.recordings.files import reading
from monty_ros.bodies.recordings.mesh_formats import check_faces, check_texture, parse
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, transform
from monty_ros.senses.mesh import Mesh, Paint

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
LIKELY_SIZE = 0.003, 3.0  # metres along the longest side, when no units are given
POSSIBLE_SIZE = 0.003, 30.0  # and when they are
MAX_OFFSET = 1000.0  # metres from the origin; beyond it float32 blurs a surface
TEXTURE_SIZE = 2048  # pixels; a scan samples far fewer

# What trimesh, Blender and MeshLab paint a whole mesh with when it has no colour.
PLACEHOLDER_GREYS = 102, 163, 192, 204, 255


def read_mesh(path: str | Path, units: str | None = None) -> Mesh:
    """A mesh in metres, in the file's own frame. `units` are the file's: m, cm, mm or in."""
    if units is not None and units not in UNITS:
        raise MontyError(f"Units must be one of {', '.join(UNITS)}, not {units!r}.")
    with reading(Path(path), "a mesh"):
        mesh = _flatten(parse(Path(path)), UNITS[units or "m"])
        _check(mesh, units)
    return mesh


def sample_surface(triangles: Array, count: int) -> Array:
    """Points spread by area over (N, 3, 3) corners. They are the same every time."""
    corners = triangles.reshape(-1, 3)
    mesh = trimesh.Trimesh(corners, np.arange(len(corners)).reshape(-1, 3), process=False)
    return np.asarray(trimesh.sample.sample_surface(mesh, count, seed=0)[0])


def _flatten(scene: Any, metres: float) -> Mesh:
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    parts = [(pose, scene.geometry[name]) for pose, name in placed]
    parts = [(pose, part) for pose, part in parts if len(getattr(part, "faces", ()))]
    if not parts:
        raise MontyError("it has no faces: it is empty, cut off or a point cloud, not a mesh.")
    check_faces(sum(len(part.faces) for _, part in parts))
    vertices, faces, paints = [], [], []
    textures: dict[int, Array] = {}
    first_vertex = first_face = 0
    for pose, part in parts:
        if part.faces.min() < 0 or part.faces.max() >= len(part.vertices):
            raise MontyError("a face names a vertex that is not there. Export it again.")
        used, renumbered = np.unique(part.faces, return_inverse=True)
        vertices.append(transform(pose, part.vertices[used]) * metres)
        faces.append(renumbered.reshape(-1, 3) + first_vertex)
        if paint := _paint(part, first_face, textures):
            paints.append(paint)
        first_vertex, first_face = first_vertex + len(used), first_face + len(part.faces)
    if any(all(_is_all(paint, grey) for paint in paints) for grey in PLACEHOLDER_GREYS):
        paints = []
    return Mesh(np.concatenate(vertices), np.concatenate(faces).astype(np.int64), tuple(paints))


def _paint(part: Any, first_face: int, textures: dict[int, Array]) -> Paint | None:
    visual, material = part.visual, getattr(part.visual, "material", None)
    image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
    # Where there are coordinates and no texture, trimesh makes up one of 2 x 2 pixels.
    if image is not None and (image.format or image.size != (2, 2)) and visual.uv is not None:
        if id(image) not in textures:
            check_texture(image)
            image.thumbnail((TEXTURE_SIZE, TEXTURE_SIZE))
            textures[id(image)] = np.asarray(image.convert("RGB"))
        return Paint(first_face, np.asarray(visual.uv, "f4")[part.faces], textures[id(image)])
    if visual.kind == "vertex":
        rgb = visual.vertex_colors[part.faces]
    elif visual.kind == "face":
        rgb = visual.face_colors[:, None]
    elif "color" in getattr(visual, "vertex_attributes", ()):  # beside a material
        colours = visual.vertex_attributes["color"]
        full = np.iinfo(colours.dtype).max if colours.dtype.kind == "u" else 1
        rgb = colours[part.faces] * (255 / full)
    elif material is not None and material.main_color[0:3].tolist() != [102] * 3:
        rgb = material.main_color
    else:
        return None
    return Paint(first_face, np.broadcast_to(rgb[..., :3], (len(part.faces), 3, 3)).astype("f4"))


def _is_all(paint: Paint, grey: int) -> bool:
    return paint.texture is None and bool((paint.corners == grey).all())


def _check(mesh: Mesh, units: str | None) -> None:
    if not all(np.isfinite(a).all() for a in (mesh.vertices, *(p.corners for p in mesh.paints))):
        raise MontyError("it has coordinates that are NaN or infinite. Export it again.")
    size = np.ptp(mesh.vertices, axis=0).max()
    a, b, c = mesh.vertices[mesh.faces.T]
    if np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() <= 1e-6 * size**2:
        raise MontyError("its faces have no area.")
    least, most = POSSIBLE_SIZE if units else LIKELY_SIZE
    if not least <= size <= most:
        cure = "Check --units, and the scale that it was exported at."
        if size > most and not units:
            cure = "If it is in millimetres, pass --units mm (or cm, in; m if it is that large)."
        raise MontyError(f"it would be {size:.4g} m across, not {least:g} to {most:g} m. {cure}")
    if np.abs(mesh.vertices).max() > MAX_OFFSET:
        raise MontyError(f"it lies over {MAX_OFFSET:g} m from its origin. Move it there.")
