"""Settings. `config/<topic>.yaml` gives each `topic.name` its default, and so its type."""

import difflib
import math
import os
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import yaml
from platformdirs import user_data_dir

from monty_ros.components.resources import CONFIG
from monty_ros.errors import MontyError

_READ: Any = object()
_ACCEPTED: dict[type, Any] = {float: Real, int: Integral, str: (str, Path), list: (list, tuple)}

_changed: dict[str, Any] = {}


def config(key: str, value: Any = _READ) -> Any:
    """Read a setting or, given a value, set it for this process. `monty_env` is the profile."""
    defaults = _defaults() | {"monty_env": os.environ.get("MONTY_ENV", "").strip() or "production"}
    if key not in defaults:
        (nearest,) = difflib.get_close_matches(str(key), defaults, n=1, cutoff=0)
        raise MontyError(f"There is no setting {key!r}. Did you mean {nearest!r}?")
    if value is not _READ:
        _changed[key] = _typed(key, value, type(defaults[key]))
    value = _changed.get(key, defaults[key])
    return value.lower() if key == "monty_env" else value


def data_directory() -> Path:
    """The one folder for what is written when the user gives no path. It may not exist yet."""
    folder = config("paths.data") or os.environ.get("MONTY_DATA_DIR") or user_data_dir("monty_ros")
    return Path(folder).expanduser()


@cache
def _defaults() -> dict[str, Any]:
    return {
        f"{file.stem}.{name}": value
        for file in sorted(CONFIG.glob("*.yaml"))
        for name, value in yaml.safe_load(file.read_bytes()).items()
    }


def _typed(key: str, value: Any, kind: type) -> Any:
    if (
        not isinstance(value, _ACCEPTED.get(kind, kind))
        or isinstance(value, bool) != (kind is bool)
        or (kind is float and not math.isfinite(value))
    ):
        raise MontyError(f"The setting {key} must be of type {kind.__name__}, not {value!r}.")
    return kind(value)
