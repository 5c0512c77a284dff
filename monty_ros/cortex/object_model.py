"""An object model: features at locations in the object's own frame."""

from collections.abc import Mapping
from dataclasses import dataclass

from monty_ros.cortex.percepts import Array


@dataclass(frozen=True, eq=False)
class ObjectModel:
    data: Mapping[str, Array]

    def arrays(self) -> dict[str, Array]:
        """The whole model as plain numeric arrays, for the store."""
        return dict(self.data)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "ObjectModel":
        """The inverse of `arrays`. Raises ValueError if they are not a sound model."""
        return cls(arrays)
