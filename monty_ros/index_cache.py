"""The index of a large memory, kept on disk: it takes seconds to build, and none to map.

It is only a cache. It lies in the data directory, and never in a .monty file, as kernels trust it.
"""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from monty_ros import cortex
from monty_ros.components.settings import data_directory
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.shapes import Part, Shapes, build_part
from monty_ros.folders import locked

log = logging.getLogger(__name__)

LARGE = 150  # objects; a smaller memory is indexed in about a second
KEPT = 2  # indexes, of up to 0.65 MB an object

Cached = tuple[list[str], Shapes]  # each object's digest, and their shapes


def use_cache(memory: Memory, whole: Memory | None = None) -> None:
    """Give a large memory its index, building only the parts that the newest one lacks.

    Processes that each hold a share of a `whole` memory use one index between them.
    """
    models = [model for model in (whole or memory).values() if len(model.points)]
    if len(models) < LARGE:
        return
    digests, folder = [_digest(model) for model in models], data_directory() / "indexes"
    path = folder / hashlib.sha256("".join(digests).encode()).hexdigest()[:16]
    try:
        cached = _read(path) or _build(path, models, digests)
    except OSError as error:
        log.warning("The index is not cached, so the next start will be slow too. %s", error)
        return
    with suppress(OSError):  # a folder that is read-only still serves
        os.utime(path)
    if cached:
        memory.reuse(models, cached[1])


@cache
def _engine() -> bytes:
    """After any change to the cortex, an old index may be laid out otherwise."""
    files = sorted(Path(cortex.__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def _digest(model: ObjectModel) -> str:
    digest = hashlib.sha256(b"%a" % float(model.spacing) + _engine())
    digest.update(np.ascontiguousarray(model.points).data)
    digest.update(np.ascontiguousarray(model.turns).data)
    return digest.hexdigest()


def _build(path: Path, models: list[ObjectModel], digests: list[str]) -> Cached | None:
    """One process at a time, so that none builds what another has, or sweeps away its draft."""
    (folder := path.parent).mkdir(parents=True, exist_ok=True)
    with locked(folder):
        if not _read(path):
            _write(path, digests, _parts(models, digests, folder))
            for stale in [other for other in _newest_first(folder) if other != path][KEPT - 1 :]:
                shutil.rmtree(stale, ignore_errors=True)
        return _read(path)


def _newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*"), key=lambda path: -path.stat().st_mtime)


def _read(path: Path) -> Cached | None:
    with suppress(OSError, ValueError, TypeError, EOFError):  # it is missing, or cut short
        arrays = [np.asarray(np.load(file, "c")) for file in sorted(path.glob("*.npy"))]
        return (path / "digests").read_text().split(), Shapes.link(arrays)
    return None


def _parts(models: list[ObjectModel], digests: list[str], folder: Path) -> Iterator[Part]:
    old = next(filter(None, map(_read, _newest_first(folder))), None)
    numbers = {digest: number for number, digest in enumerate(old[0] if old else ())}
    for model, digest in zip(models, digests, strict=True):
        yield old[1].part(numbers[digest]) if old and digest in numbers else build_part(model)


def _write(path: Path, digests: list[str], parts: Iterator[Part]) -> None:
    """A part at a time, to spare memory, and under its name only when it is whole."""
    first, draft = next(parts), path.with_name(".draft")
    shutil.rmtree(draft, ignore_errors=True)  # a killed process's
    draft.mkdir()
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, draft, ignore_errors=True)
        files = [stack.enter_context((draft / f"{k:02}.npy").open("wb")) for k in range(len(first))]
        headers = [npy.header_data_from_array_1_0(array.copy()) for array in first]
        for file, header in zip(files, headers, strict=True):
            npy.write_array_header_1_0(file, header)  # it leaves room for the length to grow
        lengths = np.zeros(len(first), int)
        for part in chain([first], parts):
            lengths += [len(array) for array in part]
            for file, array in zip(files, part, strict=True):
                file.write(array.tobytes())
        for file, header, length in zip(files, headers, lengths.tolist(), strict=True):
            file.seek(0)
            npy.write_array_header_1_0(file, header | {"shape": (length, *header["shape"][1:])})
            file.flush()
            os.fsync(file.fileno())
        (draft / "digests").write_text("\n".join(digests))
        shutil.rmtree(path, ignore_errors=True)
        draft.rename(path)
