"""Finding components: by name, among the entry points `monty_ros.ROLE.vAPI`, or by import path."""

import importlib
import pkgutil
import re
import sys
from collections.abc import Callable, Iterable
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from monty_ros.components.roles import ROLES
from monty_ros.components.settings import project_folder
from monty_ros.components.values import nearest
from monty_ros.errors import MontyError

PACKAGES = Path(".monty", "packages")  # within a project: a folder for each that it has installed


class Component(NamedTuple):
    name: str
    role: str
    api: int
    target: str = ""  # its import path
    package: str = ""
    version: str = ""

    @property
    def misfit(self) -> str:
        """Why this monty_ros cannot use it, if it cannot."""
        if self.role not in ROLES:
            return f"{self.name} has the role {self.role!r}. {nearest(self.role, ROLES)}"
        if self.api != (ours := ROLES[self.role].api):
            return f"The {self.role} {self.name} is for API {self.api}, and this is API {ours}."
        return ""


def installed() -> list[Component]:
    """Ours and others' alike. It imports none of them."""
    root = project_folder()
    for folder in sorted((root / PACKAGES).glob("[!.]*")) if root else ():
        _make_importable(folder)
    return _on_path(tuple(sys.path))


def refresh() -> None:
    """Look again, as packages have come or gone."""
    importlib.invalidate_caches()
    _on_path.cache_clear()


def declared(points: Iterable[metadata.EntryPoint]) -> list[Component]:
    groups = ((p, re.fullmatch(r"monty_ros\.(\w+)\.v(\d{1,4})", p.group)) for p in points)
    found = [(point, group) for point, group in groups if group]
    names = {dist: (dist.name, dist.version) for dist in {p.dist for p, _ in found} if dist}
    return [
        Component(point.name, group[1], int(group[2]), point.value, *names[point.dist])  # type: ignore[index]
        for point, group in found
    ]


def find(role: str, use: str) -> Callable[..., Any]:
    """The class, or other factory, that a `use` names."""
    components = [each for each in installed() if each.role == role]
    if ":" in use:
        return load(use)
    if not (named := [each for each in components if each.name == use]):
        raise MontyError(
            f"There is no {role} {use!r}. {nearest(use, (each.name for each in components))} "
            "Install others with `monty components install`, or name your own as module:Class."
        )
    if len(usable := [each for each in named if not each.misfit]) > 1:
        targets = " or ".join(each.target for each in usable)
        raise MontyError(f"More than one package has a {role} {use!r}. Use {targets}.")
    if not usable:
        raise MontyError(f"{named[0].misfit} Install a version of {named[0].package} that fits.")
    return load(usable[0].target, local=False)


def load(target: str, local: bool = True) -> Callable[..., Any]:
    """What an import path names. `local` code lies in the project's folder, or else in this one."""
    if local:
        _make_importable(project_folder() or Path.cwd())
    try:
        found: Callable[..., Any] = pkgutil.resolve_name(target)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise MontyError(f"Cannot load {target}, which should be module:Class. {error}") from error
    if not callable(found):
        raise MontyError(f"{target} is neither a class nor a function.")
    return found


def _make_importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that it hides nothing


@lru_cache(maxsize=1)
def _on_path(_: tuple[str, ...]) -> list[Component]:
    points = metadata.entry_points()
    groups = (group for group in points.groups if group.startswith("monty_ros."))
    return sorted(declared(point for group in groups for point in points.select(group=group)))
