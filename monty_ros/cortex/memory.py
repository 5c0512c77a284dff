"""Memory: the object models, which all learning modules share."""

from collections.abc import Iterator, Mapping, MutableMapping
from typing import NamedTuple

from monty_ros.cortex.materials import Materials
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.pairs import Pairs, build_pairs, join_pairs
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


class Memory(MutableMapping[str, ObjectModel]):
    def __init__(self, models: Mapping[str, ObjectModel] | None = None) -> None:
        self._models = dict(models or {})
        self._index: Index | None = None

    def __getitem__(self, name: str) -> ObjectModel:
        return self._models[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._models)

    def __len__(self) -> int:
        return len(self._models)

    def __setitem__(self, name: str, model: ObjectModel) -> None:
        self._models[name] = model
        self._index = None

    def __delitem__(self, name: str) -> None:
        del self._models[name]
        self._index = None

    @property
    def index(self) -> Index:
        """Built on first use, so that learning many objects in a row does not pay for it."""
        if self._index is None:
            names = tuple(sorted(self, key=lambda name: not len(self[name].points)))
            models = tuple(self[name] for name in names)
            self._index = Index(names, models, _shapes(models), Materials(models))
        return self._index


def _shapes(models: tuple[ObjectModel, ...]) -> Shapes | None:
    if not (shaped := [model for model in models if len(model.points)]):
        return None
    tables = join_tables([model.table() for model in shaped])  # first, so its parts are freed
    return Shapes(tables, join_pairs([build_pairs(tables, k) for k in range(len(shaped))]))
