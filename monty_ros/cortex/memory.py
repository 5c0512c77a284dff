"""Memory: the object models, which all learning modules share."""

from collections.abc import Iterator, Mapping, MutableMapping
from typing import NamedTuple

from monty_ros.cortex.materials import Materials
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.pairs import Pairs, build_pairs, join_pairs
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.tables import Tables, join_tables


class Shapes(NamedTuple):
    """The shapes of a memory, as kernels read them."""

    tables: Tables
    pairs: Pairs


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
        self._index: Index | None = None
        self._parts: dict[ObjectModel, Shapes] | None = None  # None until it is first indexed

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

    def _shapes(self, models: tuple[ObjectModel, ...]) -> Shapes | None:
        """A memory that goes on changing keeps each model's part, and rebuilds only new ones."""
        old, self._parts = self._parts, {}
        if not (shaped := [model for model in models if len(model.points)]):
            return None
        if old is None:
            tables = join_tables([model.table() for model in shaped])  # first, to free its parts
            return Shapes(tables, join_pairs([build_pairs(tables, k) for k in range(len(shaped))]))
        self._parts = {model: old.get(model) or _shapes_of(model) for model in shaped}
        each_table, each_pairs = zip(*(self._parts[model] for model in shaped), strict=True)
        return Shapes(join_tables(each_table), join_pairs(each_pairs))


def _shapes_of(model: ObjectModel) -> Shapes:
    table = model.table()
    return Shapes(table, build_pairs(table))
