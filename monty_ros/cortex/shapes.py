"""The shapes of a memory, as kernels read them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.pairs import Pairs, build_pairs
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.shortlist import build_profile
from monty_ros.cortex.tables import Tables

Part = list[Array]  # one object's share of each array of `Shapes`, or several objects' end to end
# Their `objects` say how much of each other array an object has, and where that starts.
Arrays = TypeVar("Arrays", Tables, Pairs)


def build_part(model: ObjectModel) -> Part:
    pairs = build_pairs(table := model.table())
    return [*table, *pairs, build_profile(table, pairs)[None]]


class Shapes(NamedTuple):
    tables: Tables
    pairs: Pairs
    profiles: Array  # a column for each object
    sought: Array  # the objects that are searched for; others can only be voted for

    @classmethod
    def join(cls, parts: Iterable[Part]) -> "Shapes":
        return cls.link([np.concatenate(arrays) for arrays in zip(*parts, strict=True)])

    @classmethod
    def link(cls, arrays: Sequence[Array]) -> "Shapes":
        """From parts that are already end to end."""
        split = len(Tables._fields)
        tables, pairs = Tables(*arrays[:split]), Pairs(*arrays[split:-1])
        profiles = np.ascontiguousarray(arrays[-1].T)
        return cls(_linked(tables), _linked(pairs), profiles, np.arange(len(tables.objects)))

    def part(self, number: int) -> Part:
        profile = self.profiles[None, :, number]
        return [*_share(self.tables, number), *_share(self.pairs, number), profile]


def _linked(arrays: Arrays) -> Arrays:
    objects = arrays.objects.copy()
    for name in arrays._fields[1:]:
        objects[f"first_{name[:-1]}"] = np.cumsum(objects[name]) - objects[name]
    return arrays._replace(objects=objects)


def _share(arrays: Tables | Pairs, number: int) -> Part:
    its, others = arrays.objects[number], zip(arrays._fields[1:], arrays[1:], strict=True)
    shares = (array[its[f"first_{name[:-1]}"] :][: its[name]] for name, array in others)
    return [arrays.objects[number : number + 1], *shares]
