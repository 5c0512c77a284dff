"""The names of objects."""

import unicodedata

from monty_ros.errors import MontyError

MAX_LENGTH = 200


def check_name(name: str) -> str:
    """The name as it is kept: an accent has one spelling, however it was typed."""
    name = unicodedata.normalize("NFC", name)
    if not name.strip() or len(name) > MAX_LENGTH:
        raise MontyError(f"A name needs 1 to {MAX_LENGTH} characters, not {name[:MAX_LENGTH]!r}.")
    if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name):
        raise MontyError(f"The name {name!r} has a control character, or is not UTF-8.")
    return name
