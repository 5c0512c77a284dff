"""The names of objects."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable

from monty_ros.errors import MontyError

MAX_LENGTH = 200


def check_name(name: str) -> str:
    """The name as it is kept: an accent has one spelling, however it was typed."""
    if not isinstance(name, str):
        raise MontyError(f"A name is text, not {name!r}.")
    name = unicodedata.normalize("NFC", name)
    if not name.strip() or len(name) > MAX_LENGTH:
        raise MontyError(f"A name needs 1 to {MAX_LENGTH} characters, not {name[:MAX_LENGTH]!r}.")
    if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name):
        raise MontyError(f"The name {name!r} has a control character, or is not UTF-8.")
    return name


def check_among(name: str, known: Collection[str]) -> str:
    if (name := check_name(name)) not in known:
        near = difflib.get_close_matches(name, known, n=1)
        cure = f"Did you mean {near[0]!r}?" if near else "Learn it first."
        raise MontyError(f"The memory has no object named {name!r}. {cure}")
    return name


def provisional_number(name: str) -> int | None:
    """A provisional name, such as object-7, is one that the AI gave, and may take back."""
    return int(match[1]) if (match := re.fullmatch(r"object-([0-9]{1,6})", name)) else None


def is_provisional(name: str) -> bool:
    return provisional_number(name) is not None


def provisional_name(taken: Iterable[str]) -> str:
    return f"object-{1 + max((provisional_number(name) or 0 for name in taken), default=0)}"
