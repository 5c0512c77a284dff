"""Memory: the object models, which all learning modules share."""

from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.materials import Materials
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.shapes import Shapes, build_part


class Index(NamedTuple):
    """A memory at one moment, made ready for recognition."""

    names: tuple[str, ...]  # by object number; those that have a shape come first
    models: tuple[ObjectModel, ...]
    shapes: Shapes | None
    materials: Materials


class Sighting(NamedTuple):
    """Where and when an object was last seen."""

    pose: Array  # carries its frame into `frame_id`
    frame_id: str
    time: float  # seconds since 1970


class Memory(MutableMapping[str, ObjectModel]):
    def __init__(self, models: Mapping[str, ObjectModel] | None = None) -> None:
        self._models = dict(models or {})
        self.sightings: dict[str, Sighting] = {}
        self.lessons: list[str] = []  # what a user has had changed, since it was last saved
        self.former: set[str] = set()  # names that it has had, and should not give out again
        self._unsought: set[ObjectModel] = set()
        self._index: Index | None = None
        self._built: tuple[list[ObjectModel], Shapes] | None = None

    def __getitem__(self, name: str) -> ObjectModel:
        return self._models[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._models)

    def __len__(self) -> int:
        return len(self._models)

    def __setitem__(self, name: str, model: ObjectModel) -> None:
        if model is not self._models.get(name):
            self._models[name], self._index = model, None

    def __delitem__(self, name: str) -> None:
        del self._models[name]
        self.sightings.pop(name, None)
        self.former.add(name)
        self._index = None

    def rename(self, old: str, new: str) -> None:
        self[new] = self[old]
        if old in self.sightings:
            self.sightings[new] = self.sightings[old]
        del self[old]

    @property
    def index(self) -> Index:
        """Built on first use, so that learning many objects in a row does not pay for it."""
        if self._index is None:
            names = tuple(sorted(self, key=lambda name: not len(self[name].points)))
            models = tuple(self[name] for name in names)
            self._index = Index(names, models, self._shapes(models), Materials(models))
        return self._index

    def leave_to_others(self, names: Iterable[str]) -> None:
        """Until they grow here, these are not searched for. A vote for one is still weighed."""
        self._unsought, self._index = {self[name] for name in names}, None

    def reuse(self, models: Sequence[ObjectModel], shapes: Shapes) -> None:
        """Offer the next index the shapes of some models, which are built already."""
        self._built, self._index = ([*models], shapes), None

    def _shapes(self, models: Sequence[ObjectModel]) -> Shapes | None:
        """Only those of new models are built."""
        if not (shaped := [model for model in models if len(model.points)]):
            return None
        known, shapes = self._built or ([], None)
        if shapes is None or known != shaped:
            old = {model: shapes.part(k) for k, model in enumerate(known)} if shapes else {}
            shapes = Shapes.join(old.get(model) or build_part(model) for model in shaped)
            self._built = [*shaped], shapes
        return shapes._replace(sought=np.flatnonzero([m not in self._unsought for m in shaped]))
