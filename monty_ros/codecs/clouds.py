"""PointCloud2 as a table of named columns. The column `location` is the fields x, y and z."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from monty_ros.codecs.headers import Fields, Message
from monty_ros.errors import MontyError
from monty_ros.geometry import Array

_TYPES = "i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"  # PointField numbers them from 1


class Columns(dict[str, Array]):
    """Each has a row for every point."""

    def __missing__(self, name: str) -> Array:
        raise MontyError(f"the cloud has no field {name!r}.")

    def shaped(self, name: str, *shape: int) -> Array:
        """A column's numbers as floats, all finite, whatever points they were spread over."""
        try:
            values = self[name].astype(float).reshape(shape)
        except ValueError as error:
            raise MontyError(f"the field {name!r} has the wrong size: {error}") from error
        if not np.isfinite(values).all():
            raise MontyError(f"the field {name!r} is not finite.")
        return values

    def number(self, name: str) -> float:
        return float(self.shaped(name))

    def records(self, kind: np.dtype[np.void], prefix: str = "") -> Array:
        names = kind.names or ()
        records = np.empty(self[prefix + names[0]].size // math.prod(kind[0].shape), kind)
        for name in names:
            if (column := self[prefix + name]).size != records[name].size:
                raise MontyError(f"the field {prefix + name!r} has the wrong size.")
            records[name] = column.reshape(records[name].shape)
        return records


def columns_of(records: Array, prefix: str = "") -> dict[str, Array]:
    return {prefix + name: records[name] for name in records.dtype.names or ()}


def encode_cloud(columns: Mapping[str, Array]) -> Fields:
    columns = dict(columns)
    if "location" in columns:
        columns = dict(zip("xyz", columns.pop("location").T.astype("f4"), strict=True)) | columns
    fields, parts, step = [], [], 0
    for name, column in columns.items():
        kind = column.dtype.str[1:] if column.dtype.str[1:] in _TYPES else "f8"
        count = math.prod(column.shape[1:])
        part = np.ascontiguousarray(column, "<" + kind).reshape(len(column), count).view(np.uint8)
        fields.append(
            {"name": name, "offset": step, "datatype": _TYPES.index(kind) + 1, "count": count}
        )
        parts.append(part)
        step += part.shape[1]
    data = np.hstack(parts)
    size = {"height": 1, "width": len(data), "point_step": step, "row_step": data.size}
    return size | {"fields": fields, "data": data.tobytes()}


def encode_record(values: Mapping[str, ArrayLike]) -> Fields:
    """Arrays of any sizes, as the fields of a single point."""
    return encode_cloud({name: np.asarray(value)[None] for name, value in values.items()})


def decode_cloud(message: Message) -> Columns:
    data, step = np.frombuffer(message.data, np.uint8), int(message.point_step)
    height, width, row = int(message.height), int(message.width), int(message.row_step)
    if len(data) != height * row or row < width * step or (height * width and not step):
        raise MontyError(f"{len(data)} bytes are no cloud of {width}x{height} points of {step}.")
    points = data.reshape(height, row)[:, : width * step].reshape(height * width, step)
    columns = Columns()
    for field in message.fields:
        if not 1 <= field.datatype <= len(_TYPES):
            raise MontyError(f"the field {field.name!r} is of no known type.")
        kind = np.dtype("<>"[bool(message.is_bigendian)] + _TYPES[field.datatype - 1])
        if (end := int(field.offset) + int(field.count) * kind.itemsize) > step:
            raise MontyError(f"the field {field.name!r} lies outside its point.")
        columns[field.name] = points[:, field.offset : end].copy().view(kind)
    if columns.keys() >= {*"xyz"}:
        columns["location"] = np.hstack([columns.pop(axis) for axis in "xyz"])
    return columns
