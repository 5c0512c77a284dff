"""Adding a package or a memory to an index, and writing the index's web page."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import jinja2

from monty_ros.errors import MontyError
from monty_ros.folders import locked, write_whole
from monty_ros.registry.entries import Entry, dump, sha256
from monty_ros.registry.index import (
    INDEX,
    SHIPPED,
    Index,
    Place,
    checked_out,
    git,
    locate,
    newest,
    text_of,
)
from monty_ros.registry.wheels import check_wheel, describe, wheel_of

PAGE = "index.html"


def publish(
    source: str | Path,
    place: Place = None,
    name: str | None = None,
    summary: str | None = None,
    note: Callable[[str], object] = print,
) -> Entry:
    """A package's folder or wheel, once it passes its checks, or a memory as FILE.monty@TAG.

    The index is a folder, which is made if need be, or a git repository, which is pushed to.
    """
    where = locate(place)
    if where == SHIPPED or str(where).startswith(("http://", "https://")):
        raise MontyError("Give a folder or git+URL to publish to, as --index or registry.index.")
    is_memory = ".monty" in Path(source).name and not Path(source).is_dir()
    with (_memory if is_memory else _package)(Path(source), name, note) as (entry, file):
        entry = entry if summary is None else replace(entry, summary=summary)
        with checked_out(where) as root:
            _add(folder := Path(root), entry, file)
            if root != where:
                git(folder, "add", "--force", "--", INDEX, PAGE, entry.file)
                git(folder, "commit", "--message", f"Publish {entry}")
                git(folder, "push", "origin", "HEAD")
    return entry


def page(entries: list[Entry]) -> str:
    """One file that needs no server. Jinja escapes every value, so an entry is only ever text."""
    template = Path(__file__).with_name("page.html").read_text("utf-8")
    versions: dict[str, list[str]] = {}
    for entry in entries:
        versions.setdefault(entry.key, []).append(entry.version)
    pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return pages.from_string(template).render(
        entries=newest(entries), versions=versions, text_of=text_of
    )


@contextmanager
def _package(
    source: Path, name: str | None, note: Callable[[str], object]
) -> Iterator[tuple[Entry, Path]]:
    if name:
        raise MontyError("A package has its name from its pyproject.toml. Leave out --name.")
    with wheel_of(source) as wheel:
        for each in check_wheel(wheel):
            note(f"The {each.role} {each.name} passes. {each.untried}".strip())
        yield describe(wheel), wheel


@contextmanager
def _memory(source: Path, name: str | None, _: object) -> Iterator[tuple[Entry, Path]]:
    """Only that version's objects: neither its history, nor where and when they were seen."""
    from monty_ros import store

    file, tag = store.split_version(source)
    if not tag or tag.isdecimal():
        raise MontyError(f"Publish a memory by tag, as {file}@v1. `monty memory tag` makes one.")
    entry, models = Entry(name or file.stem, tag), store.load(source)
    with tempfile.TemporaryDirectory(prefix="monty-memory-") as work:
        store.save(copy := Path(work, "copy.monty"), models, f"publish {entry.name}")
        store.tag(copy, tag)
        stored = f"files/{entry.key}@{tag}.monty"
        yield replace(entry, file=stored, sha256=sha256(copy), objects=(*sorted(models),)), copy


def _add(folder: Path, entry: Entry, file: Path) -> None:
    """The file goes first, so that the index never lists what is not there."""
    (folder / "files").mkdir(parents=True, exist_ok=True)
    with locked(folder):
        if not (begun := (folder / INDEX).exists()) and (folder / PAGE).exists():
            raise MontyError(f"{folder} is no index, and has an {PAGE}. Use a folder of its own.")
        entries = Index(folder, str(folder)).entries if begun else []
        for old in (old for old in entries if old.key == entry.key):
            if old.kind != entry.kind:
                raise MontyError(f"{old.name} is a {old.kind} in this index. Choose another name.")
            if old.version == entry.version or old.file == entry.file:
                raise MontyError(f"{old} is published, and may not change. Give it a new version.")
        shutil.copyfile(file, folder / entry.file)
        write_whole(folder / INDEX, dump([*entries, entry]))
        write_whole(folder / PAGE, page([*entries, entry]))
