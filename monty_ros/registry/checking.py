"""What `monty components check` does: it works out what it has been given."""

from collections.abc import Mapping
from pathlib import Path

from monty_ros.checks import Checked, check, check_project
from monty_ros.components.catalogue import installed
from monty_ros.components.roles import ROLES
from monty_ros.components.values import nearest
from monty_ros.errors import MontyError
from monty_ros.registry.wheels import check_wheel, wheel_of


def check_any(
    target: str | None, role: str | None, sample: Path | None, settings: Mapping[str, str]
) -> list[Checked]:
    """A package's folder or wheel, a component's name or import path, or else the project."""
    if not target or Path(target).exists():
        if role or settings or (sample and not target):
            raise MontyError("--role, --with and --sample are for one component. Name it.")
        if not target:
            return [*check_project()]
        with wheel_of(Path(target)) as wheel:
            return check_wheel(wheel, sample)
    known = installed()
    roles = [role] if role else sorted({each.role for each in known if each.name == target})
    if not roles and ":" in target:
        raise MontyError(f"Say which --role {target} plays: {', '.join(ROLES)}.")
    if not roles:
        near = nearest(target, (each.name for each in known))
        raise MontyError(f"{target!r} is no component, folder or wheel. {near}")
    return [check(each, target, sample, **settings) for each in roles]
