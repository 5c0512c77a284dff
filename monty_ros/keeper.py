"""Keeping a memory and its file in step, without making the loop wait for the disk."""

import logging
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from monty_ros import store
from monty_ros.cortex.memory import Memory, Sighting
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.errors import MontyError
from monty_ros.index_cache import use_cache
from monty_ros.names import is_provisional, provisional_name

log = logging.getLogger(__name__)

SIGHTINGS = 60.0  # seconds between saves that hold no other news
RETRY = 5.0  # seconds after a save that failed


class Draft(NamedTuple):
    """A memory at one moment. Models never change, so another thread can take its time."""

    models: dict[str, ObjectModel]
    sightings: dict[str, Sighting]
    lessons: list[str]

    @classmethod
    def of(cls, memory: Memory) -> "Draft":
        return cls(dict(memory), dict(memory.sightings), [*memory.lessons])


class Keeper:
    def __init__(self) -> None:
        self.path: Path | None = None  # the file that was last loaded or saved
        self.trouble = ""  # why the last save failed
        self.on_saved: Callable[[str], object] = log.info  # told once it is on the disk
        self._saved = Draft({}, {}, [])
        self._version: int | None = None  # the file's, when this last knew all that it held
        self._claim: store.Claim | None = None
        self._writer = ThreadPoolExecutor(1, "keeper")
        self._writing: tuple[Future[int], Draft] | None = None
        self._tried = 0.0

    @property
    def state(self) -> str:
        if not self._claim:
            return "not saving"
        return (
            f"NOT SAVED: {self.trouble}" if self.trouble else "saving" if self._writing else "saved"
        )

    @property
    def saved(self) -> Mapping[str, ObjectModel]:
        """What is known to be on the disk."""
        return self._saved.models

    @property
    def busy(self) -> bool:
        return self._claim is not None

    def can_write(self) -> bool:
        try:
            store.check_writable(self.path or "")
        except MontyError:
            return False
        return True

    def load(self, memory: Memory, path: str | Path) -> None:
        """A version, such as house.monty@tag, is only read."""
        self._check_idle()
        file, version = store.split_version(path)
        latest, loaded = _latest(file), store.load(path)
        memory.update(loaded)
        memory.sightings |= loaded.sightings
        memory.former |= loaded.former
        use_cache(memory)
        self.path = file if version is None else None
        self._saved, self._version = Draft.of(loaded), latest

    def open(self, memory: Memory, path: str | Path) -> None:
        self._check_idle()
        store.check_writable(path)
        self.path, self._saved, self._version = Path(path), Draft({}, {}, []), None
        if store.is_begun(self.path):
            self.load(memory, path)

    def save(self, memory: Memory, path: str | Path | None = None) -> None:
        """Now, as a version that is never thinned."""
        if not (path := path or self.path):
            raise MontyError("This AI has loaded no file. Say where to save: save('house.monty').")
        draft = Draft.of(memory)
        if self.path and Path(path).resolve() == self.path.resolve():
            self._flush(memory, taught=True)
        else:
            store.save(path, draft.models, "save", seen=draft.sightings)
            if not self._claim:  # or else it is a copy
                self.path, self._saved, self._version = Path(path), draft, None
                memory.lessons.clear()

    @contextmanager
    def keeping(self, memory: Memory) -> Iterator[None]:
        """Within it no one else can write to the file, and `poll` saves. So does leaving it."""
        self._check_idle()
        assert self.path
        self._claim = store.claim(self.path)
        try:
            self._catch_up(memory, self.path)
            if self._is_news(memory) and not memory.lessons:
                memory.lessons.append("save")  # the caller's own doing
            self._tried = time.monotonic()
            try:
                yield
            finally:
                self._finish(memory)
        finally:
            self._claim.release()
            self._claim = None

    def poll(self, memory: Memory) -> None:
        """Call it each tick. It never waits."""
        if not self._claim or (self._writing and not self._writing[0].done()):
            return
        self._collect(memory)
        waited = time.monotonic() - self._tried
        if self.trouble and waited < RETRY:
            return
        if self._is_news(memory) or (waited > SIGHTINGS and self._has_sightings(memory)):
            draft, self._tried = Draft.of(memory), time.monotonic()
            self._writing = self._writer.submit(self._write, draft, False), draft

    def _check_idle(self) -> None:
        if self._claim:
            raise MontyError(f"This AI is running, and saving to {self.path}. Stop it first.")

    def _is_news(self, memory: Memory) -> bool:
        return self._saved.models != dict(memory)

    def _has_sightings(self, memory: Memory) -> bool:
        saved = self._saved.sightings
        return any(seen is not saved.get(name) for name, seen in memory.sightings.items())

    def _catch_up(self, memory: Memory, path: Path) -> None:
        """Take in what others have done to the file. Where both changed an object, ours stays."""
        if not store.is_begun(path) or (latest := _latest(path)) == self._version:
            return
        theirs, base = store.load(path), self._saved.models
        for name in sorted({*base, *theirs}):
            if name in memory and name not in base and is_provisional(name):
                memory.rename(name, provisional_name([*memory, *theirs]))
            if memory.get(name) is base.get(name):
                if name in theirs:
                    memory[name] = theirs[name]
                else:
                    del memory[name]
        memory.sightings = {
            name: seen
            for name, seen in (theirs.sightings | memory.sightings).items()
            if name in memory
        }
        use_cache(memory)
        self._saved, self._version = Draft.of(theirs), latest

    def _write(self, draft: Draft, taught: bool) -> int:
        assert self.path
        saved = self._saved.models if store.is_begun(self.path) else {}
        return store.save(
            self.path,
            {name: model for name, model in draft.models.items() if model is not saved.get(name)},
            ", ".join(dict.fromkeys(draft.lessons)) or ("save" if taught else "explore"),
            taught or bool(draft.lessons),
            forgotten=saved.keys() - draft.models.keys(),
            seen=draft.sightings,
            claim=self._claim,
        )

    def _collect(self, memory: Memory) -> None:
        if not self._writing:
            return
        wait([self._writing[0]])
        (future, draft), self._writing = self._writing, None
        try:
            self._record(memory, draft, future.result())
        except MontyError as error:
            if str(error) != self.trouble:
                log.warning("Not saved, but it will keep trying. %s", error)
            self.trouble = str(error)

    def _flush(self, memory: Memory, taught: bool) -> None:
        self._collect(memory)
        draft = Draft.of(memory)
        self._record(memory, draft, self._write(draft, taught))

    def _record(self, memory: Memory, draft: Draft, version: int) -> None:
        before, self._saved, self.trouble = self._saved.models, draft, ""
        self._version = version if self._claim else None
        del memory.lessons[: len(draft.lessons)]
        if names := [name for name, new in draft.models.items() if new is not before.get(name)]:
            self.on_saved(f"Learned {', '.join(names)}. Saved to {self.path}.")

    def _finish(self, memory: Memory) -> None:
        self._collect(memory)
        try:
            if self._is_news(memory) or self._has_sightings(memory):
                self._flush(memory, taught=False)
        except MontyError as error:
            if self._is_news(memory):
                raise MontyError(f"{error} {_rescue(memory)}") from error
            log.warning("Where things were last seen was not saved. %s", error)


def _latest(path: Path) -> int | None:
    return next((snapshot.id for snapshot in store.log(path)), None)


def _rescue(memory: Memory) -> str:
    """The process may be about to end, so try another disk."""
    try:
        path = Path(tempfile.mkdtemp(prefix="monty-")) / "rescued.monty"
        store.save(path, memory, "rescue", seen=memory.sightings)
    except (MontyError, OSError):
        return "What was learned since could not be saved elsewhere either."
    return f"What was learned since is in {path}: bring it back with `monty memory merge`."
