"""A plug-in's wheel: building it, reading it, and trying its components before it is installed."""

import importlib
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.requirements import Requirement

from monty_ros.components import catalogue
from monty_ros.errors import MontyError
from monty_ros.registry.entries import Entry, sha256
from monty_ros.registry.index import shown

if TYPE_CHECKING:
    from monty_ros.checks import Checked

MAX_UNPACKED = 4_000_000_000  # bytes
NOT_SOURCE = shutil.ignore_patterns(".*venv*", ".monty", "__pycache__", "build", "*.egg-info")


def pip(*arguments: str | Path) -> str:
    """This Python's, with the user's own index and other settings."""
    command = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-input", "-q"]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise MontyError(f"pip failed: {shown(' '.join(done.stderr.split())[-1500:])}")
    return done.stdout


@contextmanager
def wheel_of(source: Path) -> Iterator[Path]:
    """A wheel, or one built from a copy of a package's folder, which is left as it was."""
    if source.suffix == ".whl" and source.is_file():
        yield source
        return
    if not any((source / name).is_file() for name in ("pyproject.toml", "setup.py")):
        raise MontyError(f"{source}: a plug-in is a wheel, or a folder with a pyproject.toml.")
    with tempfile.TemporaryDirectory(prefix="monty-wheel-") as work:
        copy = shutil.copytree(source, Path(work, "source"), ignore=NOT_SOURCE)
        pip("wheel", "--no-deps", "--wheel-dir", work, copy)
        yield next(Path(work).glob("*.whl"))


def describe(wheel: Path) -> Entry:
    """From its own metadata. It runs none of its code."""
    try:
        with zipfile.ZipFile(wheel) as archive:
            if sum(each.file_size for each in archive.infolist()) > MAX_UNPACKED:
                raise MontyError(f"{wheel.name} unpacks to over {MAX_UNPACKED:,} bytes.")
            (info,) = (p for p in zipfile.Path(archive).iterdir() if p.name.endswith(".dist-info"))
            package = metadata.PathDistribution(info)  # type: ignore[arg-type,unused-ignore]
            components = tuple(sorted(catalogue.declared(package.entry_points)))
            urls = [each for each in package.requires or () if Requirement(each).url]
            about = package.name, package.version, package.metadata.get("Summary", "")[:1000]  # type: ignore[attr-defined]
    except (zipfile.BadZipFile, ValueError, KeyError, TypeError) as error:
        raise MontyError(f"{wheel.name} is no sound wheel: {error}") from error
    if urls:  # pip would run such a package's build just to say what it needs
        raise MontyError(f"{wheel.name} requires {urls[0]}. A plug-in may require no URL.")
    if not components:
        raise MontyError(
            f"{wheel.name} has no component. Declare each as an entry point, in a group such as "
            '[project.entry-points."monty_ros.policy.v1"].'
        )
    return Entry(*about, f"files/{wheel.name}", sha256(wheel), components)


def check_wheel(wheel: Path, sample: Path | None = None) -> list["Checked"]:
    """Each of its components, with its default settings. What it requires must be installed."""
    from monty_ros.checks import check

    if (entry := describe(wheel)).misfit:
        raise MontyError(entry.misfit)
    with _importable(wheel):
        return [
            check(c.role, catalogue.load(c.target, local=False), sample)._replace(name=c.name)
            for c in entry.components
        ]


@contextmanager
def _importable(wheel: Path) -> Iterator[None]:
    """Ahead of any version that is installed, and leaving no trace."""

    def unload() -> dict[str, object]:
        loaded = [name for name in sys.modules if name.split(".")[0] in tops]
        importlib.invalidate_caches()
        return {name: sys.modules.pop(name) for name in loaded}

    with tempfile.TemporaryDirectory(prefix="monty-check-") as folder:
        shutil.unpack_archive(wheel, folder, "zip")
        tops = {path.name.split(".")[0] for path in Path(folder).iterdir()}
        before = unload()
        sys.path.insert(0, folder)
        try:
            yield
        finally:
            sys.path.remove(folder)
            unload()
            sys.modules.update(before)  # type: ignore[arg-type]
