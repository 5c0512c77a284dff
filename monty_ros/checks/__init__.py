"""The checker of each role. Our own components pass the same checks as a stranger's."""

import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from monty_ros.ai import AI
from monty_ros.checks import bodies, minds, senses
from monty_ros.checks.needs import Unmet, Untried
from monty_ros.components import catalogue
from monty_ros.components.container import Factory, container, prepare, role_of
from monty_ros.components.roles import ROLES
from monty_ros.components.values import Setting, nearest
from monty_ros.errors import MontyError

CHECKERS = {
    "agent": senses.check_agent,
    "sensor_module": senses.check_sensor_module,
    "learning_module": minds.check_learning_module,
    "policy": minds.check_policy,
    "memory": minds.check_memory,
    "body": bodies.check_body,
}
WITH_SAMPLE = {"arm": bodies.check_arm, "data_source": bodies.check_data_source}


class Checked(NamedTuple):
    name: str
    role: str
    untried: str = ""  # what the check had to leave out


def check(
    role: str, component: str | Factory, sample: str | Path | None = None, /, **settings: Any
) -> Checked:
    """Build a component, named or given, and put it to work. A MontyError says what it gets wrong.

    `sample` is a recording for a data source to read, or the port of an arm, which is only read.
    """
    if role not in ROLES:
        raise MontyError(f"There is no role {role!r}. {nearest(role, ROLES)}")
    name = component if isinstance(component, str) else getattr(component, "__name__", role)
    factory = catalogue.find(role, component) if isinstance(component, str) else component
    given = {key: Setting(value, "the check") for key, value in settings.items()}
    make = prepare(ROLES[role], factory, given, Setting(name, "the check"), name)
    return _run(role, name, make, sample)


def check_project() -> Iterator[Checked]:
    """Build what the settings describe, and check each component that does not ship with us."""
    app = container()
    AI()
    for slot in filter(app.is_swapped, app.slots()):
        yield _run(role_of(slot).name, slot, app.factory(slot), None)


def _run(role: str, name: str, make: Factory, sample: str | Path | None) -> Checked:
    try:
        if role in WITH_SAMPLE:
            WITH_SAMPLE[role](make, sample)
        else:
            CHECKERS[role](make)
    except Untried as untried:
        return Checked(name, role, str(untried))
    except Unmet as need:
        raise MontyError(f"The {role} {name} fails its check: {need}.") from None
    except MontyError as error:
        raise MontyError(f"The {role} {name} fails its check: {error}") from error
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        why = f"{error!r}, at {last.filename}:{last.lineno}"
        raise MontyError(f"The {role} {name} fails its check: {why}.") from error
    return Checked(name, role)
