"""Percepts and votes as clouds, and views as the learning node rebuilds them from percepts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from monty_ros.codecs.clouds import Columns, columns_of, encode_cloud, encode_record
from monty_ros.codecs.headers import Fields
from monty_ros.cortex.lattice import WORTH
from monty_ros.cortex.percepts import KNOCK, PATH, PERCEPT, EmptySpace, Percepts
from monty_ros.cortex.pool import HYPOTHESIS, LIVING
from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.senses.vision import MAX_PATCHES

MAX_BATCHES = 1000
MAX_PIXELS = 200_000_000  # of all their empty space
FARTHEST = 1e5  # metres from the fixed frame's origin
_NO_SPACE = EmptySpace(np.empty((0, 0), np.float32), np.zeros(4), np.zeros((4, 4)), 0, 0)
_MEASURED = "location", "normal", "location_noise", "normal_noise", "weight"  # never absent


@dataclass(frozen=True, eq=False)
class SentSegment:
    """Stands in for a segment whose frame stayed in the vision node."""

    sent: Percepts

    @property
    def points(self) -> Array:
        return self.percepts(500).surface["location"].astype(float)

    def scan(self) -> Iterator[Percepts]:
        yield self.percepts(MAX_PATCHES)

    def percepts(self, count: int) -> Percepts:
        if count >= len(self.sent):
            return self.sent
        return self.sent[np.random.default_rng(0).choice(len(self.sent), count, replace=False)]

    def union(self, others: Sequence["SentSegment"]) -> "SentSegment":
        """Each part gives percepts by its area, and is marked in the largest's empty space."""
        if not others:
            return self
        parts = {part: part.sent.empty or _NO_SPACE for part in (self, *others)}
        areas = {part: space.pixels / space.intrinsics[0] ** 2 for part, space in parts.items()}
        largest = max(areas, key=areas.__getitem__)
        shares = {part: area / areas[largest] for part, area in areas.items()}
        sent = Percepts.join([p.percepts(round(len(largest.sent) * shares[p])) for p in parts])
        space = parts[largest]
        depth = space.depth
        for other in parts.values():
            own = cv2.resize(other.depth, depth.shape[::-1], interpolation=cv2.INTER_NEAREST)
            depth = np.where(own < 0, own, depth)
        worth = min(sum(other.worth for other in parts.values()), WORTH)
        space = space._replace(depth=depth, pixels=space.pixels * sum(shares.values()), worth=worth)
        return SentSegment(replace(largest.sent, surface=sent.surface, empty=space))


@dataclass(frozen=True, eq=False)
class SentView:
    pose: Array
    segments: list[SentSegment]
    camera: int
    whole: Percepts | None = None


def encode_contact(percepts: Percepts) -> Fields:
    """A touch's percepts, or knocks."""
    return encode_cloud(columns_of(percepts.knocks if len(percepts.knocks) else percepts.surface))


def decode_contact(columns: Columns) -> Percepts:
    if "sound" in columns:
        return Percepts(knocks=columns.records(KNOCK))
    return Percepts(_surface(columns))


def encode_view(
    pose: Array, segments: Sequence[Percepts], camera: int, whole: bool = False
) -> tuple[Fields, Fields]:
    """The segments' percepts, and their empty space. `camera` tells one camera's from another's.

    A `whole` view is one segment: all of its lattice.
    """
    surface = Percepts.join(segments).surface
    numbers = np.repeat(np.arange(len(segments), dtype="u2"), [len(each) for each in segments])
    labels = {"segment": numbers, "camera": np.full(len(surface), camera, "u4")}
    return encode_cloud(columns_of(surface) | labels), encode_record(
        _spaces(segments) | {"camera": camera, "camera_pose": pose, "whole": int(whole)}
    )


def decode_view(percepts: Columns | None, spaces: Columns) -> SentView:
    """A view of nothing needs no percepts."""
    batches = _batches(_surface(percepts) if percepts else Percepts().surface, spaces)
    pose, camera = spaces.shaped("camera_pose", 4, 4), int(spaces.number("camera"))
    if spaces.number("whole") and len(batches) == 1 and batches[0].empty:
        return SentView(pose, [], camera, batches[0])
    if not all(batch.empty and len(batch) for batch in batches):
        raise MontyError("a segment lacks percepts, or empty space.")
    return SentView(pose, [SentSegment(each) for each in batches], camera)


def encode_ballot(number: int, batches: Sequence[Percepts]) -> Fields:
    """All that was sensed of one object, for other learning nodes to vote on."""
    whole = Percepts.join(batches)
    return encode_record(
        _spaces(batches)
        | columns_of(whole.surface, "surface_")
        | columns_of(whole.knocks, "knock_")
        | columns_of(np.concatenate([whole.paths, *(each.paths for each in batches)]), "path_")
        | {"ballot": number}
    )


def decode_ballot(columns: Columns) -> tuple[int, list[Percepts]]:
    batches = _batches(_surface(columns, "surface_"), columns)
    rest = Percepts(knocks=columns.records(KNOCK, "knock_"), paths=columns.records(PATH, "path_"))
    rests = [rest] if len(rest.knocks) or len(rest.paths) else []
    return int(columns.number("ballot")), [*filter(len, batches), *rests]


class Vote(NamedTuple):
    ballot: int
    voter: int
    names: list[str]  # of each hypothesis's object
    hypotheses: Array  # HYPOTHESIS, best first


def encode_vote(vote: Vote) -> Fields:
    """A point for each hypothesis, where it puts its object, after one that is only the label."""
    rows = np.concatenate([np.zeros(1, HYPOTHESIS), vote.hypotheses])
    location = -np.einsum("nij,ni->nj", rows["pose"][:, :3], rows["pose"][:, 3])
    location[0] = np.nan
    names = np.array([b"", *(name.encode() for name in vote.names)])
    labels = {"ballot": np.full(len(rows), vote.ballot), "voter": np.full(len(rows), vote.voter)}
    return encode_cloud(
        columns_of(rows)
        | labels
        | {"location": location, "name": names.view(np.uint8).reshape(len(rows), -1)}
    )


def decode_vote(columns: Columns) -> Vote:
    if not len(rows := columns.records(HYPOTHESIS)):
        raise MontyError("the vote is empty.")
    ballot, voter = (int(columns.shaped(name, len(rows))[0]) for name in ("ballot", "voter"))
    for name in "pose", "light", "evidence":
        columns.shaped(name, -1)
    names = [row.tobytes().rstrip(b"\0").decode(errors="replace") for row in columns["name"]]
    if len(rows) > 1 + LIVING or len(names) != len(rows):
        raise MontyError(f"a vote is of at most {LIVING} hypotheses, each with a name.")
    return Vote(ballot, voter, names[1:], rows[1:])


def _surface(columns: Columns, prefix: str = "") -> Array:
    surface = columns.records(PERCEPT, prefix)
    if not all((abs(surface[name]) < FARTHEST).all() for name in _MEASURED):
        raise MontyError(f"percepts need a finite {', '.join(_MEASURED)}.")
    return surface


def _spaces(batches: Sequence[Percepts]) -> dict[str, Array]:
    """A frame's segments have much the same depth. So each size of it is sent once, with edits."""
    spaces = [batch.empty or _NO_SPACE for batch in batches]
    firsts: dict[tuple[int, ...], Array] = {}
    edits = [np.flatnonzero(s.depth != firsts.setdefault(s.depth.shape, s.depth)) for s in spaces]
    edited = [space.depth.ravel()[at] for space, at in zip(spaces, edits, strict=True)]
    return {
        "percepts": np.array([len(batch.surface) for batch in batches]),
        "light_noise": np.array([batch.light_noise for batch in batches]),
        "shape": np.array([space.depth.shape for space in spaces]),
        "depth": _joined([*firsts.values()], "f4"),
        "edits": np.array([len(at) for at in edits]),
        "edit_pixel": _joined(edits, "u4"),
        "edit_depth": _joined(edited, "f4"),
    } | {name: np.array([getattr(s, name) for s in spaces]) for name in EmptySpace._fields[1:]}


def _batches(surface: Array, columns: Columns) -> list[Percepts]:
    parts = _parted(surface, columns.shaped("percepts", -1))
    n = len(parts)
    sides = columns.shaped("shape", n, 2).astype(int)
    shapes = [(height, width) for height, width in sides.tolist()]
    if n > MAX_BATCHES or (sides < 0).any() or sum(map(math.prod, shapes)) > MAX_PIXELS:
        raise MontyError(f"a view has at most {MAX_BATCHES} segments, and {MAX_PIXELS} pixels.")
    sizes = {shape: math.prod(shape) for shape in shapes}
    firsts = dict(zip(sizes, _parted(columns["depth"].ravel(), [*sizes.values()]), strict=True))
    edits = columns.shaped("edits", n)
    spots, values = (_parted(columns[name].ravel(), edits) for name in ("edit_pixel", "edit_depth"))
    lights, pixels, worths = (columns.shaped(k, n) for k in ("light_noise", "pixels", "worth"))
    lenses, poses = columns.shaped("intrinsics", n, 4), columns.shaped("pose", n, 4, 4)
    batches = []
    for i, shape in enumerate(shapes):
        depth = firsts[shape].astype(np.float32)
        if spots[i].dtype.kind != "u" or (spots[i] >= len(depth)).any():
            raise MontyError("an edit lies outside its empty space.")
        depth[spots[i]] = values[i]
        space = EmptySpace(depth.reshape(shape), lenses[i], poses[i], pixels[i], worths[i])
        batches.append(
            Percepts(parts[i], empty=space if len(depth) else None, light_noise=lights[i])
        )
    return batches


def _joined(arrays: Sequence[Array], kind: str) -> Array:
    return np.concatenate([[], *(each.ravel() for each in arrays)], dtype=kind, casting="unsafe")


def _parted(whole: Array, sizes: ArrayLike) -> list[Array]:
    counts = np.asarray(sizes, int)
    if counts.sum() != len(whole) or (counts < 0).any():
        raise MontyError("the percepts and their empty space do not match.")
    return np.split(whole, counts.cumsum())[:-1]
