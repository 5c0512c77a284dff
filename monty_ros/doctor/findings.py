"""What a check says."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Literal, NamedTuple, ParamSpec

from monty_ros.errors import MontyError

Status = Literal["ok", "skipped", "warning", "fault"]
Arguments = ParamSpec("Arguments")


class Finding(NamedTuple):
    """With a fault the robot will not run. With a warning it will, but less well."""

    status: Status
    check: str
    message: str  # of a fault or a warning, with its cure


def check(
    name: str, status: Status = "fault"
) -> Callable[[Callable[Arguments, Iterator[Finding]]], Callable[Arguments, Iterator[Finding]]]:
    """An error ends a check, and is its last finding. The other checks go on."""

    def wrap(
        find: Callable[Arguments, Iterator[Finding]],
    ) -> Callable[Arguments, Iterator[Finding]]:
        @wraps(find)
        def findings(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Iterator[Finding]:
            try:
                yield from find(*args, **kwargs)
            except MontyError as error:
                yield Finding(status, name, str(error))

        return findings

    return wrap
