"""The one way to build a component: from the settings at its key, unless a provider binds it."""

import inspect
import pkgutil
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from monty_ros.components import catalogue
from monty_ros.components.layers import Layer
from monty_ros.components.roles import ROLES, DataSource, Role, role_at, slot_above
from monty_ros.components.settings import config, is_built_in, project_folder, settings, under
from monty_ros.components.values import Setting, kind_of, nearest
from monty_ros.errors import MontyError

Factory = Callable[..., Any]


class Provider:
    """Swaps components in code. List it in the setting `project.providers`."""

    profiles: Sequence[str] = ()  # that it is for. With none, it is for all

    def register(self, app: "Container") -> None:
        """Bind things. Make none, as other providers have yet to register."""

    def boot(self, app: "Container") -> None:
        """Every provider has now registered."""


class Container:
    """A slot is the key that a component is chosen at, such as `policy` or `agents.eye`."""

    def __init__(self, providers: Sequence[Provider] = ()) -> None:
        self._bound: dict[str, Factory] = {}
        for provider in providers:
            provider.register(self)
        for provider in providers:
            provider.boot(self)

    def bind(self, slot: str, factory: Factory) -> None:
        """Have `factory` called for each that is needed, in place of what the settings say."""
        role_of(slot)
        self._bound[slot] = factory

    def singleton(self, slot: str, factory: Factory) -> None:
        """Have it called only once."""
        if role_of(slot).given:
            raise MontyError(f"{slot} is built anew for each use, so it cannot be a singleton.")
        self.bind(slot, cache(factory))

    def make(self, slot: str) -> Any:
        return self.factory(slot)()

    def each(self, group: str) -> list[Any]:
        """Every component of a group, such as `agents`."""
        return [self.make(slot) for slot in self.slots(group)]

    def slots(self, group: str = "") -> list[str]:
        """Those of a group, or else all."""
        used = (key.removesuffix(".use") for key in settings() if key.endswith(".use"))
        slots = (slot for slot in dict.fromkeys((*used, *self._bound)) if role_at(slot))
        return [slot for slot in slots if group in ("", slot.rpartition(".")[0])]

    def is_swapped(self, slot: str) -> bool:
        """Is another component there than the one that ships?"""
        return slot in self._bound or not is_built_in(f"{slot}.use", settings())

    def factory(self, slot: str, extra: Layer | None = None) -> Factory:
        """It takes what the role is given beside its settings, which are checked now."""
        role, now, extra = role_of(slot), settings(), extra or {}
        if slot in self._bound:
            return prepare(role, self._bound[slot], extra, Setting(None, "a provider"), slot)
        if not (use := now.get(f"{slot}.use")):
            raise MontyError(f"Nothing is chosen for {slot}. Set {slot}.use.")
        own = {k: each for k, each in under(slot, now).items() if slot_above(f"{slot}.{k}") == slot}
        del own["use"]
        try:
            found = catalogue.find(role.name, use.value)
        except MontyError as error:
            raise use.error(str(error)) from error
        return prepare(role, found, own | self._parts(slot, now) | extra, use, slot)

    def _parts(self, slot: str, now: Layer) -> Layer:
        """The components that one is given: an agent's `modules`."""
        if role_at(slot) is ROLES["agent"] and (modules := self.each(f"{slot}.modules")):
            return {"modules": Setting(modules, now[f"{slot}.use"].origin)}
        return {}


def container() -> Container:
    """This process's, with the project's providers."""
    return _booted(tuple(config("project.providers")), config("monty_env"), project_folder())


def open_arm(port: str | Path, rig: object, calibration: str | Path | None) -> Any:
    """The driver of a real arm. Nothing moves until it is engaged."""
    return container().factory("bodies.hardware.arm")(port, rig, calibration)


def added_sources() -> list[DataSource]:
    """The data sources that do not ship with us."""
    app = container()
    return [app.make(slot) for slot in app.slots("sources") if app.is_swapped(slot)]


def learning(count: int | None = None) -> tuple[int, Factory]:
    """The arguments of a `Mind`: how many learning modules there are, and what makes them."""
    app, usual = container(), config("learning").get("count", 1)
    count = usual if count is None else count
    if not app.is_swapped("learning"):  # a mind makes its own at less effort, for whole views
        return count, catalogue.find("learning_module", config("learning.use"))
    extra = {} if count == usual else {"count": Setting(count, "num_learning_modules")}
    make = app.factory("learning", extra)
    return count, lambda index, _: make(index)


def prepare(role: Role, factory: Factory, given: Layer, use: Setting, slot: str) -> Factory:
    """A factory with its settings filled in, whose work is checked against the role."""
    arguments = _arguments(role, factory, given, slot)
    interfaces = tuple(map(pkgutil.resolve_name, role.interfaces))
    origins = dict.fromkeys(each.origin for each in (use, *given.values()))
    origin = ", ".join(each for each in origins if each != "default") or "default"

    def build(*context: Any) -> Any:
        try:
            made = factory(*context, **arguments)
        except (MontyError, TypeError, ValueError) as error:
            if role.given and isinstance(error, MontyError):  # of a device, and not of a setting
                raise
            raise MontyError(f"{slot} ({origin}): {error}") from error
        if not isinstance(made, interfaces):
            raise use.error(f"{type(made).__name__} is no {role.name}: {_needs(made, interfaces)}.")
        return made

    return build


def _arguments(role: Role, factory: Factory, given: Layer, slot: str) -> dict[str, Any]:
    """Settings as the types that the factory declares. `a.b` goes in a dict named `a`."""
    try:
        signature = inspect.signature(factory, eval_str=True)
    except NameError:  # a type that is imported only for a type checker
        signature = inspect.signature(factory)
    except ValueError as error:
        raise MontyError(f"{slot} must be written in Python: {error}.") from error
    every = [*signature.parameters.values()]
    named = {
        p.name: p for p in every[role.given :] if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    }
    arguments = {}
    for name, setting in {key.split(".")[0]: each for key, each in given.items()}.items():
        if not (known := named.get(name)) and not any(p.kind is p.VAR_KEYWORD for p in every):
            raise setting.error(f"{slot} has no setting {name!r}. {nearest(name, named)}")
        kind: Any = Any
        if known:
            kind = kind_of(known.default) if known.annotation is known.empty else known.annotation
        if inner := under(name, given):
            setting = setting._replace(value=_nested(inner))
        arguments[name] = setting.typed(kind, f"{slot}.{name}")
    return arguments


def _nested(layer: Layer) -> dict[str, Any]:
    names = dict.fromkeys(key.split(".")[0] for key in layer)
    return {n: layer[n].value if n in layer else _nested(under(n, layer)) for n in names}


def _needs(made: object, interfaces: tuple[type, ...]) -> str:
    def need(interface: type) -> str:
        if not getattr(interface, "_is_protocol", False):
            return f"it must subclass {interface.__module__}.{interface.__name__}"
        members = (*interface.__annotations__, *vars(interface))
        lacks = (m for m in members if (m[0] != "_" or m in _WITH) and not hasattr(made, m))
        return f"as {interface.__name__} it lacks {', '.join(lacks)}"

    return "; ".join(map(need, interfaces))


_WITH = "__enter__", "__exit__"


def role_of(slot: str) -> Role:
    if not (role := role_at(slot)):
        known = Container().slots()
        raise MontyError(f"No component is chosen at {slot!r}. {nearest(slot, known)}")
    return role


@lru_cache(maxsize=1)
def _booted(targets: tuple[str, ...], profile: str, _project: object) -> Container:
    providers = [catalogue.load(str(target))() for target in targets]
    if others := [each for each in providers if not isinstance(each, Provider)]:
        raise MontyError(f"project.providers: {type(others[0]).__name__} must subclass Provider.")

    def applies(provider: Provider) -> bool:
        names = [provider.profiles] if isinstance(provider.profiles, str) else provider.profiles
        return not names or profile in map(str.lower, names)

    return Container([*filter(applies, providers)])
