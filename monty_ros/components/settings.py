"""Settings, in layers. `config/<topic>.yaml` gives each `topic.name` its default, and so its type.

Over that go the profile, monty.yaml, .env, the environment, and what this process has set.
"""

import difflib
import operator
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from platformdirs import user_data_dir

from monty_ros.components.layers import Layer, read_dotenv, read_yaml
from monty_ros.components.resources import CONFIG
from monty_ros.components.roles import is_listed, role_at, slot_above
from monty_ros.components.values import Setting, is_off, kind_of, nearest
from monty_ros.errors import MontyError

PROJECT_FILE = "monty.yaml"
CHOICES = {
    "log.level": ("debug", "info", "warning", "error"),
    "run.mode": ("sim", "hil", "hardware"),
}
NAME_OR_FILE = "run.robot", "bodies.hardware.calibration"
VARIABLES = {"MONTY_ENV": "monty_env", "MONTY_DATA_DIR": "paths.data"}  # beside MONTY_TOPIC_NAME
_READ: Any = object()


class Snapshot(NamedTuple):
    """All that another process needs to work as this one would."""

    project: Path | None
    settings: Layer


_changed: Layer = {}
_adopted: Snapshot | None = None
_last: tuple[tuple[object, ...], dict[str, str], Layer] | None = None  # and what it came from
_NO_FILE = Layer()


def config(key: str, value: Any = _READ) -> Any:
    """Read a setting, or a dict of those under it. Given a value, set it for this process."""
    if value is not _READ:
        override({key: value}, "config()")
    now = settings()
    if key in now:
        return copy(now[key].value) if is_built_in(key, now) else now[key].typed(Any, key)
    if branch := under(str(key), now):
        return {name: config(f"{key}.{name}") for name in branch}
    if value is _READ:
        raise MontyError(f"There is no setting {key!r}. {nearest(key, now)}")
    return None  # it has been switched off


def settings() -> Layer:
    """Every setting, with where it came from."""
    global _last
    files = _files()
    sources = (_changed, _adopted, *files)
    variables = {name: os.environ[name] for name in os.environ if name.startswith("MONTY_")}
    last = _last
    if not (last and last[1] == variables and all(map(operator.is_, last[0], sources))):
        last = _last = sources, variables, _resolve(_changed)
    return last[2]


def explain(key: str = "") -> list[tuple[str, Any, str]]:
    """The key, value and origin of a setting, of those under it, or of all."""
    now = settings()
    if not (keys := [k for k in now if not key or k == key or k.startswith(f"{key}.")]):
        raise MontyError(f"There is no setting {key!r}. {nearest(key, now)}")
    keys.sort(key=lambda k: (k != "monty_env", k.removesuffix(".use").split(".")))
    return [(k, config(k), now[k].origin) for k in keys]


def override(values: Mapping[str, Any], origin: str) -> None:
    """Set some, over every other layer. If one is refused, none is set."""
    global _changed
    new = {_with_use(str(key), value): Setting(value, origin) for key, value in values.items()}
    swapped = tuple(key.removesuffix("use") for key in new if key.endswith(".use"))
    changed = {k: s for k, s in _changed.items() if k not in new and not k.startswith(swapped)}
    _resolve(changed | new)
    _changed = changed | new


@contextmanager
def overridden(values: Mapping[str, Any], origin: str = "config()") -> Iterator[None]:
    global _changed
    before = _changed
    try:
        override(values, origin)
        yield
    finally:
        _changed = before


def overrides() -> dict[str, Any]:
    """What this process has set."""
    return {key: setting.value for key, setting in _changed.items()}


def snapshot() -> Snapshot:
    here = Path.cwd()
    fixed = {key: each._replace(folder=here / each.folder) for key, each in settings().items()}
    return Snapshot(project_folder(), fixed)


def adopt(theirs: Snapshot) -> None:
    """Use another process's settings, whatever the files and the environment say here."""
    global _adopted, _changed
    _adopted, _changed = theirs, {}


def project_folder() -> Path | None:
    """$MONTY_PROJECT, or else the nearest folder with a monty.yaml, from here upward."""
    if _adopted:
        return _adopted.project
    if given := os.environ.get("MONTY_PROJECT"):
        if not ((folder := Path(given).expanduser().absolute()) / PROJECT_FILE).is_file():
            raise MontyError(f"MONTY_PROJECT: there is no {folder / PROJECT_FILE}.")
        return folder
    for folder in (here := Path.cwd(), *here.parents):
        # It can name code to run, so another user's, as in /tmp, is not picked up from below.
        file = folder / PROJECT_FILE
        if file.is_file() and (folder == here or file.stat().st_uid == os.getuid()):
            return folder
    return None


def data_directory() -> Path:
    """The one folder for what is written when the user gives no path. It may not exist yet."""
    folder = settings()["paths.data"]
    return folder.path if folder.value else Path(user_data_dir("monty_ros"))


def model_file(real: bool = True) -> Path:
    """The memory to use when none is given. What the twin learns is kept apart."""
    file = settings()["models.real" if real else "models.twin"]
    return file.path if file.value else data_directory() / f"{'memory' if real else 'twin'}.monty"


def under(prefix: str, layer: Layer) -> Layer:
    """The settings below a key, by the rest of their keys."""
    start = len(prefix) + 1
    return {key[start:]: each for key, each in layer.items() if key.startswith(f"{prefix}.")}


def is_built_in(key: str, layer: Layer) -> bool:
    """Is it outside any component, or in one that `config/` describes?"""
    if not (slot := slot_above(key)):
        return True
    ours, used = (each.get(f"{slot}.use") for each in (_defaults(), layer))
    return bool(ours and used and ours.value == used.value and is_built_in(slot, layer))


def topics() -> set[str]:
    return {key.split(".")[0] for key in _defaults()}


def _resolve(changed: Layer) -> Layer:
    if _adopted:
        return _apply(_adopted.settings, changed)
    project, dotenv = _files()
    common = {key: each for key, each in project.items() if not key.startswith("profiles.")}
    names = (name for name in os.environ if name.startswith("MONTY_"))
    environment = {name: Setting(os.environ[name], f"${name}") for name in names}
    choices = (
        *(changed.get("monty_env"), environment.get("MONTY_ENV"), dotenv.get("MONTY_ENV")),
        *(common.get("monty_env"), _defaults()["monty_env"]),
    )
    chosen = next(each for each in choices if each and str(each.value).strip())
    chosen = chosen._replace(value=chosen.typed(str, "monty_env").strip().lower())
    ours, theirs = _profile(chosen, under("profiles", project))
    now = _apply(_apply(_apply(_defaults(), ours), common), theirs)
    for variables in dotenv, environment:
        now = _apply(now, _keyed(variables, now))
    return _apply(now, changed) | {"monty_env": chosen}


def _files() -> tuple[Layer, Layer]:
    """monty.yaml and .env. Each is the same object for as long as its file is unchanged."""
    if _adopted:
        return _NO_FILE, _NO_FILE
    folder = project_folder()
    project = _read(read_yaml, folder / PROJECT_FILE) if folder else _NO_FILE
    return project, _read(read_dotenv, (folder or Path.cwd()) / ".env")


def _profile(chosen: Setting, sections: Layer) -> tuple[Layer, Layer]:
    """What we say of a profile, and what monty.yaml does."""
    name, theirs = chosen.value, dict[str, Layer]()
    for key, setting in sections.items():
        profile, _, rest = key.partition(".")
        theirs.setdefault(profile.lower(), {})[rest] = setting
    if name not in (known := [*_profiles(), *theirs]):
        raise chosen.error(f"there is no profile {name!r}. {nearest(name, known)}")
    return _profiles().get(name, {}), theirs.get(name, {})


def _keyed(variables: Layer, now: Layer) -> Layer:
    """Variables as settings. One that resembles none of ours may be another program's."""
    keys = [*now, *(key.removesuffix(".use") for key in now)]
    known = {f"MONTY_{key.replace('.', '_').upper()}": key for key in keys} | VARIABLES
    layer, prefixes = Layer(), tuple(f"MONTY_{topic.upper()}_" for topic in topics())
    for name, setting in variables.items():
        if not (value := setting.value.strip()):
            continue
        if name in known or (name.startswith(prefixes) and "__" in name):
            key = known.get(name) or name.removeprefix("MONTY_").replace("__", ".").lower()
            layer[key] = setting._replace(value=value)
        elif near := difflib.get_close_matches(
            name.upper(), known, n=1, cutoff=0 if name.startswith(prefixes) else 0.9
        ):
            raise setting.error(f"there is no setting {name}. Did you mean {near[0]}?")
    return layer


def _apply(lower: Layer, layer: Layer) -> Layer:
    now, layer = dict(lower), {_with_use(key, each.value): each for key, each in layer.items()}
    for key in sorted(layer, key=lambda key: (not key.endswith(".use"), len(key))):
        setting, slot = layer[key], slot_above(key)
        if slot and key == f"{slot}.use":
            _choose(now, slot, setting, layer)
        elif is_off(setting.value) and (is_listed(key) or key == f"{slot}.actuator"):
            if not under(key, now | _defaults()):
                raise setting.error(f"there is no {key} to switch off. {nearest(key, now)}")
            _drop(now, key)
        elif key in _defaults() and is_built_in(key, now):
            now[key] = setting._replace(value=_checked(key, setting))
        elif f"{slot}.use" in now and not is_built_in(key, now):
            now[key] = setting  # a stranger's: its constructor says what it is, when it is built
        elif key in _defaults():
            raise setting.error(f"{key} is of no use, as {slot} has been left out.")
        elif inner := under(key, now):
            raise setting.error(f"{key} holds `name: value` pairs, such as {next(iter(inner))}.")
        else:
            new = f" A new component needs {slot}.use." if slot and not under(slot, now) else ""
            raise setting.error(f"there is no setting {key!r}. {nearest(key, now)}{new}")
    return now


def _choose(now: Layer, slot: str, setting: Setting, layer: Layer) -> None:
    """A new component inherits no settings. Agents, or modules, that a layer names are all."""
    key, group = f"{slot}.use", slot.rpartition(".")[0]
    if (owner := slot_above(slot)) and f"{owner}.use" not in now:
        raise setting.error(f"{slot} is part of {owner}, which needs a `use` too.")
    if is_listed(slot):
        for name in {rest.split(".")[0] for rest in under(group, now)}:
            if not under(f"{group}.{name}", layer):
                _drop(now, f"{group}.{name}")
    setting = setting._replace(value=setting.typed(str, key))
    if key not in now or now[key].value != setting.value:
        _drop(now, slot)
        if is_built_in(key, now | {key: setting}):
            now |= {k: each for k, each in _defaults().items() if k.startswith(f"{slot}.")}
    now[key] = setting


def _with_use(key: str, value: Any) -> str:
    """`policy: orbit` is short for `policy.use: orbit`."""
    return f"{key}.use" if role_at(key) and not is_off(value) else key


def _drop(now: Layer, prefix: str) -> None:
    for rest in under(prefix, now):
        del now[f"{prefix}.{rest}"]


def _checked(key: str, setting: Setting) -> Any:
    value = setting.typed(kind_of(_defaults()[key].value), key)
    if key in CHOICES and (value := value.lower()) not in CHOICES[key]:
        raise setting.error(f"{key} is one of {', '.join(CHOICES[key])}, not {setting.value!r}.")
    if isinstance(value, int | float) and value < 0:
        raise setting.error(f"{key} cannot be below 0, as {value} is.")
    if str(value).startswith("~") and os.path.expanduser(value) == value:  # noqa: PTH111
        raise setting.error(f"{key} names no user's home. For your own, write ~/{value[1:]}.")
    if key in NAME_OR_FILE and os.path.isfile(setting.path):  # noqa: PTH113 - it never raises
        return str(setting.path)
    return value


@cache
def _defaults() -> Layer:
    def flat(key: str, value: Any) -> Iterator[tuple[str, Setting]]:
        if not isinstance(value, dict):
            yield key, Setting(value, "default")
            return
        for name in value:
            yield from flat(f"{key}.{name}", value[name])

    files = sorted(CONFIG.glob("*.yaml"))
    pairs = (pair for file in files for pair in flat(file.stem, yaml.safe_load(file.read_bytes())))
    return {"monty_env": Setting("production", "default"), **dict(pairs)}


@cache
def _profiles() -> dict[str, Layer]:
    return {
        file.stem: {k: Setting(s.value, f"profile {file.stem}") for k, s in read_yaml(file).items()}
        for file in sorted((CONFIG / "profiles").glob("*.yaml"))
    }


def _read(reader: Callable[[Path], Layer], path: Path) -> Layer:
    if not path.is_file():
        return _NO_FILE
    return _remembered(reader, path, path.stat().st_mtime_ns, path.stat().st_size)


@lru_cache(maxsize=8)
def _remembered(reader: Callable[[Path], Layer], path: Path, *_version: int) -> Layer:
    return reader(path)
