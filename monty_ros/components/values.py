"""Giving a setting its type. Files hold only text, so `no`, `010` and `1e-3` are never misread."""

import difflib
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from numbers import Real
from pathlib import Path
from types import GenericAlias, NoneType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin, get_type_hints

from monty_ros.errors import MontyError

TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class Setting(NamedTuple):
    value: Any
    origin: str  # such as monty.yaml:12
    folder: Path = Path()  # that a relative path starts from

    @property
    def path(self) -> Path:
        return self.folder / Path(self.value).expanduser()

    def typed(self, kind: Any, key: str) -> Any:
        try:
            return _convert(kind, self.value, self.folder)
        except ValueError as error:
            raise self.error(f"{key} must be {error}, not {self.value!r:.80}.") from None
        except MontyError as error:  # of a dataclass
            raise self.error(f"{key}: {error}") from error

    def error(self, message: str) -> MontyError:
        return MontyError(f"{self.origin}: {message}")


def nearest(name: object, known: Iterable[str]) -> str:
    found = difflib.get_close_matches(str(name)[:200].lower(), [*known], n=1, cutoff=0)
    return f"Did you mean {found[0]!r}?" if found else "There are none."


def is_off(value: object) -> bool:
    return TRUTHS.get(str(value).lower()) is False


def kind_of(default: object) -> Any:
    if isinstance(default, list | tuple):
        return GenericAlias(list, kind_of(default[0]) if default else Any)
    return Any if default is None else Path if isinstance(default, Path) else type(default)


def _convert(kind: Any, value: Any, folder: Path) -> Any:
    """A ValueError says what was wanted. What has no simple type declared is taken as it looks."""
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        if NoneType in parts and bool not in parts and is_off(value):
            return None
        for part in (parts := tuple(part for part in parts if part is not NoneType))[:-1]:
            with suppress(ValueError):
                return _convert(part, value, folder)
        return _convert(parts[-1], value, folder)
    if origin in (list, tuple, Sequence):
        if isinstance(value, str):
            value = [part.strip(" \"'") for part in value.strip("[]").split(",") if part.strip()]
        if not isinstance(value, list | tuple):
            raise ValueError("a list")
        items = [_convert(parts[0] if parts else Any, item, folder) for item in value]
        return tuple(items) if origin is tuple else items
    if origin in (dict, Mapping) or is_dataclass(kind):
        return _pairs(kind, value, folder)
    if kind is Path:
        return folder / Path(_simple(str, value)).expanduser()
    return _simple(kind, value) if kind in WORDS else _guess(value)


def _pairs(kind: Any, value: Any, folder: Path) -> Any:
    if not isinstance(value, dict):
        raise ValueError("`name: value` pairs")
    if not is_dataclass(kind):
        each = (get_args(kind) or [Any])[-1]
        return {name: _convert(each, item, folder) for name, item in value.items()}
    if not value.keys() <= (fields := get_type_hints(kind)).keys():
        raise ValueError(f"pairs with the names {', '.join(fields)}")
    made = {name: _convert(fields[name], item, folder) for name, item in value.items()}
    return kind(**made)  # type: ignore[operator]


def _simple(kind: type, value: Any) -> Any:
    if kind is str and isinstance(value, str | Path):
        return str(value)
    if kind is bool and (word := str(value).lower()) in (*TRUTHS, "0", "1"):
        return TRUTHS.get(word, word == "1")
    if kind in (int, float) and isinstance(value, str | Real) and not isinstance(value, bool):
        with suppress(ValueError, OverflowError):
            if math.isfinite(number := float(value)) and (kind is float or number.is_integer()):
                return int(str(value)) if kind is int and str(value).isdecimal() else kind(number)
    raise ValueError(WORDS[kind])


def _guess(value: Any) -> Any:
    if isinstance(value, list):
        return [*map(_guess, value)]
    if isinstance(value, dict):
        return {name: _guess(item) for name, item in value.items()}
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        return _simple(int if value.lstrip("-").isdecimal() else float, value)
    return {"true": True, "false": False}.get(value.lower(), value)
