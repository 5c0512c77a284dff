"""An object model: features at locations, in the object's own frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from monty_ros.cortex.fusion import MAX_CELLS, MAX_POINTS, MIN_SPACING, POINT, as_points, fuse
from monty_ros.cortex.pairs import KEYS, SHAPES
from monty_ros.cortex.percepts import KNOCK, Array, Percepts
from monty_ros.cortex.symmetry import MAX_TURNS, find_turns, name_symmetry
from monty_ros.cortex.tables import Tables, build_table

MAX_CONTACTS = 64  # knocks, and touches; the newest are kept

TURN = np.dtype(
    [
        ("pose", "f4", (4, 3)),  # nearly maps the shape onto itself
        ("exact", "u1"),  # 1 for a true symmetry, colour included
    ]
)
_PARTS = {"points": POINT, "turns": TURN, "knocks": KNOCK}


@dataclass(frozen=True, eq=False)
class ObjectModel:
    """It never changes: learning more gives a new model. One that was only heard has no points."""

    points: Array = field(default_factory=lambda: np.empty(0, POINT))
    spacing: float = MIN_SPACING  # metres between points
    turns: Array = field(default_factory=lambda: np.empty(0, TURN))
    knocks: Array = field(default_factory=lambda: np.empty(0, KNOCK))
    stiffness: Array = field(default_factory=lambda: np.empty(0, np.float32))  # N/m, by touch

    @classmethod
    def learn(cls, percepts: Percepts) -> "ObjectModel":
        return cls().extended(percepts)

    def extended(self, percepts: Percepts) -> "ObjectModel":
        """This model and more percepts, which are in the object's frame."""
        felt = percepts.surface["stiffness"]  # the patches of one touch share a value
        model = replace(
            self,
            knocks=np.concatenate([self.knocks, percepts.knocks])[-MAX_CONTACTS:],
            stiffness=np.concatenate([self.stiffness, np.unique(felt[felt > 0])])[-MAX_CONTACTS:],
        )
        if not len(percepts.surface):
            return model
        return model._with_points(as_points(percepts.surface))

    def joined(self, other: "ObjectModel", pose: Array) -> "ObjectModel":
        """This and another model of the object. The pose carries the other's frame into this."""
        points, knocks = other.points.copy(), Percepts(knocks=other.knocks).moved(pose).knocks
        points["location"] = points["location"] @ pose[:3, :3].T + pose[:3, 3]
        points["normal"] = points["normal"] @ pose[:3, :3].T
        # However long this was studied, a side that only the other has must not pass for noise.
        points["weight"] *= np.median(self.points["weight"]) / np.median(points["weight"])
        model = replace(
            self,
            knocks=np.concatenate([self.knocks, knocks])[-MAX_CONTACTS:],
            stiffness=np.concatenate([self.stiffness, other.stiffness])[-MAX_CONTACTS:],
        )
        return model._with_points(points)

    def _with_points(self, more: Array) -> "ObjectModel":
        points, spacing = fuse(np.concatenate([self.points, more]))
        poses, exact = find_turns(build_table(points, spacing))
        turns = np.empty(len(poses), TURN)
        turns["pose"], turns["exact"] = poses, exact
        return replace(self, points=points, spacing=spacing, turns=turns)

    def without_shape(self) -> "ObjectModel":
        return ObjectModel(knocks=self.knocks, stiffness=self.stiffness)

    @cached_property
    def symmetry(self) -> str:
        return name_symmetry(self.turns["pose"], self.turns["exact"] > 0)

    @cached_property
    def diameter(self) -> float:
        """In metres. Unlike a box, it hardly depends on which side was unseen."""
        location = self.points["location"][:400]
        return float(np.linalg.norm(location - location[:, None], axis=2).max(initial=0))

    @cached_property
    def tint(self) -> Array:
        """Its mean colour on the hue-saturation disc; NaN if none was seen."""
        seen = self.points["colour"][~np.isnan(self.points["colour"][:, 0]), :2]
        return seen.mean(0) if len(seen) else np.full(2, np.nan)

    @cached_property
    def footprint(self) -> int:
        """Bytes that its part of an index may take, at most."""
        if not len(self.points):
            return self.knocks.nbytes
        brick = (self.points["location"] // (4 * self.spacing)).astype(np.int64)
        slots = 6 * int(np.prod(np.ptp(brick, axis=0) + 5))
        near = 3 * 27 * len(np.unique(brick @ [1 << 40, 1 << 20, 1]))  # facings, and neighbours
        return 4 * slots + 128 * min(slots, near) + 3 * min(len(brick), KEYS) ** 2 + 5 * SHAPES

    def table(self) -> Tables:
        return build_table(self.points, self.spacing, np.ascontiguousarray(self.turns["pose"]))

    def arrays(self) -> dict[str, Array]:
        """The whole model as plain numeric arrays, for the store."""
        return {"spacing": np.array([self.spacing]), "stiffness": self.stiffness} | {
            f"{part}.{name}": np.ascontiguousarray(getattr(self, part)[name])
            for part, dtype in _PARTS.items()
            for name in dtype.names or ()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "ObjectModel":
        """The inverse of `arrays`. Kernels trust a model, so an unsound one is a ValueError."""
        try:
            model = cls(
                spacing=float(arrays["spacing"].item()),
                stiffness=arrays["stiffness"].astype(np.float32).ravel(),
                **{part: _records(arrays, part, dtype) for part, dtype in _PARTS.items()},
            )
        except KeyError as error:
            raise ValueError(f"it has no array {error}") from error
        if not model._is_sound():
            raise ValueError("its values are out of range")
        return model

    def _is_sound(self) -> bool:
        points, location = self.points, self.points["location"]
        return bool(
            len(points) <= MAX_POINTS
            and len(self.turns) <= MAX_TURNS
            and max(len(self.knocks), len(self.stiffness)) <= MAX_CONTACTS
            and MIN_SPACING <= self.spacing < 100
            and (np.abs(location) < 1e6 * self.spacing).all()
            and (np.abs(location - location[:1]) < MAX_CELLS * self.spacing).all()
            and (np.abs(np.square(points["normal"]).sum(1) - 1) < 1e-3).all()
            and not (np.abs(points["colour"]) > 100).any()
            and not np.isinf(self.knocks["sound"]).any()
            and ((points["spread"] > -1e-3) & (points["spread"] < 1e6)).all()
            and ((points["weight"] > 0) & np.isfinite(points["weight"])).all()
            and ((self.stiffness > 0) & np.isfinite(self.stiffness)).all()
            and (np.abs(self.turns["pose"][:, :3]) < 1.001).all()
            and np.isfinite(self.turns["pose"]).all()
        )


def _records(arrays: Mapping[str, Array], part: str, dtype: np.dtype) -> Array:
    fields = {name: arrays[f"{part}.{name}"] for name in dtype.names or ()}
    count = min(
        values.size // max(int(np.prod(dtype[name].shape)), 1) for name, values in fields.items()
    )
    records = np.empty(count, dtype)
    for name, values in fields.items():
        records[name] = values.reshape(records[name].shape)
    return records
