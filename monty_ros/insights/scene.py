"""A shot in 3D. Only what differs from the last shot is sent to the page."""

import math
from collections.abc import Callable, Hashable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import trimesh
from PIL import Image, ImageColor

from monty_ros.geometry import Array, make_pose, orientation_of
from monty_ros.insights.server import Server
from monty_ros.insights.shots import GOAL_INK, PERCEPT_INK, Ghost, Room, Shot, Sight, top_of

if TYPE_CHECKING:
    from monty_ros.bodies.twin.rendering import Skin

SLANT = np.array([0.55, -0.65, 0.52])  # from the subject toward the viewer
NEAREST = 0.7  # metres from the subject
ARROW = 0.1  # metres
IDENTITY = np.eye(4)


class _Node(NamedTuple):
    handle: Any = None
    content: object = None  # it is made again when this changes
    pose: Array = IDENTITY
    keep: object = None


class Scene:
    def __init__(self, server: Server) -> None:
        self._server, self._scene = server, server.scene
        self._nodes: dict[Hashable, _Node] = {}
        self._stale: set[Hashable] = set()
        self._paths: dict[str, int] = {}
        self._aim: tuple[Array, float] | None = None

    def draw(self, shot: Shot, follow: bool) -> None:
        self._stale, self._paths = set(self._nodes), {}
        if shot.room:
            self._room(shot.room, named=not shot.percepts)
        if sight := shot.sight:
            if shot.room:
                self._put("camera", sight.lens, partial(self._camera, sight), sight.pose)
            else:
                self._put("depth", id(sight), partial(self._depth, sight), keep=sight)
        if shot.percepts:
            dots = partial(self._dots, shot.locations, PERCEPT_INK, 0.0025)
            self._put("percepts", id(shot.percepts), dots, keep=shot.percepts)
        for ghost in shot.ghosts:
            self._ghost(ghost)
        if goal := shot.goal:
            ends = goal.location + np.outer((1, 0), goal.direction) * ARROW
            ends += goal.direction * (goal.distance / 3 if goal.sense == "look" else 0)
            self._put("goal", goal, partial(self._arrow, ends))
        for path in self._stale:
            self._nodes.pop(path)[0].remove()
        if follow or self._aim is None:
            self._look_at(shot)

    def _put(
        self,
        kind: str,
        content: object,
        make: Callable[[str], Any],
        pose: Array = IDENTITY,
        keep: object = None,
    ) -> None:
        """Nodes are numbered, so no name is ever a path. `keep` stops an id being used again."""
        self._paths[kind] = number = self._paths.get(kind, 0) + 1
        self._stale.discard(path := f"/{kind}-{number}")
        handle, before, placed, _ = self._nodes.get(path, _Node())
        if handle is None or before != content:
            handle, placed = make(path), IDENTITY
        if np.abs(pose - placed).max() > 1e-4:
            handle.position, handle.wxyz = pose[:3, 3], np.roll(orientation_of(pose), 1)
            placed = pose
        self._nodes[path] = _Node(handle, content, placed, keep)

    def _room(self, room: Room, named: bool) -> None:
        size = tuple(room.size)
        middle = make_pose(room.size * (0.5, 0.5, 0))
        self._put("floor", size, partial(self._floor, *size[:2]), middle)
        self._put("walls", size, partial(self._walls, room.size))
        for skin, pose in reversed(room.parts):
            self._put("part", id(skin), partial(self._mesh, skin), pose, keep=skin)
        for name, box in room.things.items() if named else ():
            self._label(name, top_of(box))

    def _ghost(self, ghost: Ghost) -> None:
        dots = partial(self._dots, ghost.points, ghost.ink, 0.5 * ghost.model.spacing)
        self._put("ghost", (ghost.model, ghost.ink, bool(ghost.label)), dots, ghost.pose)
        if ghost.label:
            self._label(ghost.label, np.add(ghost.top(), (0, 0, 0.02)))

    def _label(self, text: str, at: Array) -> None:
        make = partial(self._scene.add_label, text=text, anchor="bottom-center")
        self._put("label", text, make, make_pose(at))

    def _floor(self, width: float, depth: float, path: str) -> Any:
        fine, coarse = (228, 228, 224), (200, 200, 196)
        return self._scene.add_grid(
            path, width, depth, cell_size=0.1, cell_color=fine, section_color=coarse
        )

    def _walls(self, size: Array, path: str) -> Any:
        box = trimesh.creation.box(bounds=[np.zeros(3), size])
        edges = box.vertices[box.face_adjacency_edges[box.face_adjacency_angles > 1]]
        return self._scene.add_line_segments(path, edges, (170, 170, 170))

    def _mesh(self, skin: "Skin", path: str) -> Any:
        corners = skin.triangles.reshape(-1, 3)
        faces, colours = np.arange(len(corners)).reshape(-1, 3), skin.colours.reshape(-1, 3)
        if skin.texture.size == 3 and (colours == colours[0]).all():
            colour = (255 * colours[0]).astype(np.uint8)
            return self._scene.add_mesh_simple(path, corners, faces, color=colour, side="double")
        mesh = trimesh.Trimesh(corners, faces, process=False)
        matte = {"metallicFactor": 0.0, "roughnessFactor": 0.9, "doubleSided": True}
        visual: Any = trimesh.visual  # it has no annotations
        paint = visual.material.PBRMaterial(baseColorTexture=Image.fromarray(skin.texture), **matte)
        mesh.visual = textured = visual.TextureVisuals(skin.uv.reshape(-1, 2), paint)
        textured.vertex_attributes["color"] = visual.to_rgba(colours**2.2)  # linear
        return self._scene.add_mesh_trimesh(path, mesh)

    def _dots(self, points: Callable[[], Array], ink: str, size: float, path: str) -> Any:
        return add_dots(self._server, path, points(), np.array(ImageColor.getrgb(ink)), size)

    def _depth(self, sight: Sight, path: str) -> Any:
        points, colours = sight.cloud()
        pixel = np.median(sight.depth[sight.depth > 0]) / sight.lens.fx if len(points) else 1
        return add_dots(self._server, path, points, colours, 1.3 * float(pixel))

    def _camera(self, sight: Sight, path: str) -> Any:
        height, width = sight.depth.shape
        angle = 2 * math.atan(height / 2 / sight.lens.fy)
        return self._scene.add_camera_frustum(
            path, angle, width / height, scale=0.03, thickness=0.0015, color=(70, 70, 70)
        )

    def _arrow(self, ends: Array, path: str) -> Any:
        ink = ImageColor.getrgb(GOAL_INK)[:3]
        return self._scene.add_arrows(
            path, ends[None], ink, shaft_radius=0.002, head_radius=0.007, head_length=0.02
        )

    def _look_at(self, shot: Shot) -> None:
        """Only when the subject has changed much, so that it does not fight the user's mouse."""
        points, toward, up = shot.subject(), SLANT, np.array([0.0, 0, 1])
        centre = (points.min(0) + points.max(0)) / 2
        distance = max(1.8 * math.dist(points.min(0), points.max(0)), NEAREST)
        if not shot.room:
            if not shot.sight:
                return
            # A recording's fixed frame may be any way up, so start from where its camera is.
            right, down, ahead, eye = shot.sight.pose[:3].T
            seen = shot.sight.depth[shot.sight.depth > 0]
            distance = float(np.median(seen)) if len(seen) else NEAREST
            centre, toward, up = eye + ahead * distance, 0.3 * right - 1.3 * ahead, -down
        if self._aim:
            moved, zoom = math.dist(centre, self._aim[0]) / distance, distance / self._aim[1]
            if moved < 0.25 and 0.5 < zoom < 2:
                return
        self._aim = centre, distance
        aim(self._server, centre, centre + toward * distance, up)


def add_dots(server: Server, path: str, points: Array, colours: Array, size: float) -> Any:
    return server.scene.add_point_cloud(
        path,
        points,
        colours.astype(np.uint8),
        point_size=size,
        point_shape="circle",
        point_shading="flat",
        precision="float32",
    )


def aim(server: Server, centre: Array, eye: Array, up: Array) -> None:
    """The view of the pages that are open, and of those that will be."""
    first = server.initial_camera
    first.position, first.look_at, first.up = eye, centre, up
    for page in server.get_clients().values():
        server.turn(page)
