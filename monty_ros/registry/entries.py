"""An entry of an index, or of a project's monty.lock. Both files are plain JSON, and untrusted."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from monty_ros.components.catalogue import Component
from monty_ros.errors import MontyError

FORMAT = 1
WORD = r"[A-Za-z0-9][A-Za-z0-9_.+!-]{0,99}"  # safe in a path, a URL and a command
PATTERNS = {
    "name": WORD,
    "version": WORD,
    "summary": r".{0,1000}",
    "file": r"(files/[A-Za-z0-9][A-Za-z0-9_.+!@-]{0,230}\.(whl|monty))?",
    "sha256": r"([0-9a-f]{64})?",
}


@dataclass(frozen=True)
class Entry:
    name: str
    version: str  # a memory's is its tag
    summary: str = ""
    file: str = ""  # within the index. What is built in has none
    sha256: str = ""
    components: tuple[Component, ...] = ()
    objects: tuple[str, ...] = ()  # of a memory
    requires: tuple[str, ...] = ()  # in monty.lock: NAME==VERSION, of what was installed with it

    def __post_init__(self) -> None:
        for name, pattern in PATTERNS.items():
            value = getattr(self, name)
            if not (isinstance(value, str) and re.fullmatch(pattern, value, re.DOTALL)):
                raise MontyError(f"{value!r:.80} cannot be an entry's {name}.")
        if self.file and not self.sha256:
            raise MontyError(f"{self.name} has a file, but no sha256.")
        texts = (*self.objects, *(text for each in self.components for text in each[:2]))
        if not all(isinstance(text, str) for text in texts):
            raise MontyError(f"The names in {self.name} must be text.")
        if not all(re.fullmatch(f"{WORD}=={WORD}", str(each)) for each in self.requires):
            raise MontyError(f"What {self.name} requires must be NAME==VERSION.")
        if self.kind == "package":
            try:
                Version(self.version)
            except InvalidVersion:
                raise MontyError(f"{self.version!r} is no version of a package.") from None

    def __str__(self) -> str:
        return f"{self.name}{'@' if self.kind == 'memory' else '=='}{self.version}"

    @property
    def kind(self) -> str:
        return "built in" if not self.file else "package" if self.file[-4:] == ".whl" else "memory"

    @property
    def key(self) -> str:
        """Names that differ only in case, or in - _ and ., are one."""
        return canonicalize_name(self.name)

    @property
    def misfit(self) -> str:
        return next(filter(None, (each.misfit for each in self.components)), "")

    @property
    def contents(self) -> list[str]:
        return [*(f"{each.role} {each.name}" for each in self.components), *self.objects]

    def as_json(self) -> dict[str, Any]:
        components = [{"name": c.name, "role": c.role, "api": c.api} for c in self.components]
        return {k: v for k, v in (asdict(self) | {"components": components}).items() if v}


def parse(data: bytes, where: object) -> list[Entry]:
    try:
        whole = json.loads(data)
        if whole["format"] != FORMAT:
            raise MontyError(f"its format is {whole['format']!r:.20}, and we read only {FORMAT}.")
        return [_entry(each) for each in whole["entries"]]
    except MontyError as error:
        raise MontyError(f"{where}: {error}") from None
    except json.JSONDecodeError as error:
        raise MontyError(f"{where}:{error.lineno}: this is not JSON. {error.msg}.") from None
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise MontyError(f"{where}: this is no list of entries ({error!r:.200}).") from None


def dump(entries: Iterable[Entry]) -> str:
    return (
        json.dumps({"format": FORMAT, "entries": [e.as_json() for e in entries]}, indent=2) + "\n"
    )


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _entry(given: Any) -> Entry:
    known = {field.name: given[field.name] for field in fields(Entry) if field.name in given}
    known["components"] = [
        Component(each["name"], each["role"], int(each["api"]))
        for each in known.get("components", ())
    ]
    known |= {name: tuple(value) for name, value in known.items() if isinstance(value, list)}
    return Entry(**known)
