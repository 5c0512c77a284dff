"""An index: index.json and the files that it lists, in a folder, a git repository or at a URL."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from packaging.utils import canonicalize_name
from packaging.version import Version

from monty_ros.components.resources import CONFIG
from monty_ros.components.settings import settings
from monty_ros.components.values import nearest
from monty_ros.errors import MontyError
from monty_ros.registry.entries import Entry, parse, sha256

INDEX = "index.json"
SHIPPED = CONFIG / "registry"
MAX_INDEX = 20_000_000  # bytes
MAX_FILE = 2_000_000_000
PATIENCE = 30  # seconds that a server may be silent

Place = str | Path | None


class Index:
    """`root` is a folder or a URL, and `name` is how it is shown."""

    def __init__(self, root: str | Path, name: str) -> None:
        self.root, self.name = root, name
        self.entries = parse(b"".join(self._read(INDEX, MAX_INDEX)), f"{name}/{INDEX}")

    def find(self, wanted: str) -> Entry:
        """NAME is the newest that fits. NAME==VERSION and NAME@TAG are that one."""
        name, *version = re.split("==|@", wanted.strip(), maxsplit=1)
        key = canonicalize_name(name)
        if not (named := [each for each in self.entries if each.key == key]):
            holders = (e.name for e in self.entries for c in e.components if c.name == name)
            known = [*holders] or [each.name for each in self.entries]
            raise MontyError(f"{self.name} has no {name!r}. {nearest(name, known)}")
        if not (chosen := [each for each in named if version in ([], [each.version])]):
            raise MontyError(f"{self.name} has no {wanted}, but {', '.join(map(str, named))}.")
        return newest(chosen)[0]

    def fetch(self, entry: Entry, folder: Path) -> Path:
        """Its file, once that is known to be the one that was published."""
        with (path := folder / Path(entry.file).name).open("wb") as file:
            file.writelines(self._read(entry.file, MAX_FILE))
        if (found := sha256(path)) != entry.sha256:
            raise MontyError(
                f"{self.name}/{entry.file} is damaged, or has been changed: its sha256 is {found}, "
                f"and should be {entry.sha256}. Nothing was installed."
            )
        return path

    def _read(self, file: str, limit: int) -> Iterator[bytes]:
        root = self.root
        try:
            with (
                (root / file).open("rb")
                if isinstance(root, Path)
                else urlopen(f"{root}/{file}", timeout=PATIENCE)
            ) as stream:
                size = 0
                while block := stream.read(1 << 20):
                    if (size := size + len(block)) > limit:
                        raise MontyError(f"{self.name}/{file} is over {limit:,} bytes.")
                    yield block
        except (OSError, HTTPException, ValueError) as error:
            why = getattr(error, "strerror", None) or error
            raise MontyError(f"Cannot read {self.name}/{file}: {why}.") from error


def locate(place: Place) -> str | Path:
    """The index that is given, or else that of the settings, or else the one that we ship."""
    setting = settings()["registry.index"]
    if not (text := str(place or setting.value)):
        return SHIPPED
    if not text.startswith(("git+", "http://", "https://")):
        path = Path(text).expanduser() if place else setting.path
        return path.parent if path.name == INDEX else path
    if not text.startswith("git+") and "@" in text.split("/")[2]:
        raise MontyError("An index's URL cannot hold a password. Use git+URL for a private one.")
    return text.removesuffix(INDEX).rstrip("/")


@contextmanager
def opened(place: Place = None) -> Iterator[Index]:
    with checked_out(where := locate(place)) as root:
        yield Index(root, "the built-in index" if where == SHIPPED else shown(where))


@contextmanager
def checked_out(where: str | Path) -> Iterator[str | Path]:
    """A git repository as a folder. Any other place is left as it is."""
    if isinstance(where, Path) or not where.startswith("git+"):
        yield where
        return
    with tempfile.TemporaryDirectory(prefix="monty-index-") as folder:
        url = where.removeprefix("git+")
        git(Path.cwd(), "clone", "--depth=1", "--config=core.symlinks=false", "--", url, folder)
        yield Path(folder)


def git(folder: Path, *arguments: str) -> None:
    """Only over plain transports: git's `ext::` would run a command that a setting names."""
    plain = os.environ | {"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}
    done = subprocess.run(["git", *arguments], cwd=folder, env=plain, capture_output=True)
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())
        raise MontyError(f"git {arguments[0]} failed: {shown(said)}")


def shown(text: object) -> str:
    """With no password or token of a URL."""
    return re.sub(r"(https?://)[^/@\s]*@", r"\1", str(text))


def newest(entries: Iterable[Entry]) -> list[Entry]:
    """For each name: the highest release that fits our API, or the last tag to be published."""

    def rank(entry: Entry) -> tuple[bool, bool, Version]:
        version = Version(entry.version if entry.kind == "package" else "0")
        return not entry.misfit, not version.is_prerelease, version

    best = {entry.key: entry for entry in sorted(entries, key=rank)}
    return [best[key] for key in sorted(best)]


def search(words: Iterable[str] = (), place: Place = None) -> list[Entry]:
    """Those of the index, and those built in, that have every word in their text."""
    with opened(place) as index, opened(SHIPPED) as ours:
        entries = newest(index.entries) + (newest(ours.entries) if index.root != SHIPPED else [])
    words = " ".join(words).lower().split()
    return [entry for entry in entries if all(word in text_of(entry) for word in words)]


def text_of(entry: Entry) -> str:
    return " ".join([entry.name, entry.kind, entry.summary, *entry.contents]).lower()
