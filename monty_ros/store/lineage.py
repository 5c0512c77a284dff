"""The history of each object, as opposed to that of the whole memory."""

from pathlib import Path
from typing import NamedTuple

from monty_ros.store import snapshots
from monty_ros.store.database import reading, split_version
from monty_ros.store.snapshots import Snapshot


class Change(NamedTuple):
    snapshot: Snapshot
    what: str  # learned, changed, or renamed from NAME


def lineage(path: str | Path) -> dict[str, list[Change]]:
    """For each present object, the versions that changed it, newest first and across renamings."""
    file, version = split_version(path)
    with reading(file) as database:
        last = snapshots.find(database, version)
        versions = [each for each in snapshots.newest_first(database) if each.id <= (last or 0)]
        after = snapshots.listing(database, last)
        changes: dict[str, list[Change]] = {name: [] for name in after}
        known_as = {name: name for name in after}  # in the version that has been reached
        for newer, older in zip(versions, [*versions[1:], None], strict=False):
            before = snapshots.listing(database, older.id) if older else {}
            gone = {digest: name for name, digest in before.items() if name not in after}
            for name, then in [*known_as.items()]:
                if then in before:
                    what = "changed" if before[then] != after[then] else ""
                elif after[then] in gone:
                    known_as[name] = gone[after[then]]
                    what = f"renamed from {known_as[name]}"
                else:
                    del known_as[name]
                    what = "learned"
                if what:
                    changes[name].append(Change(newer, what))
            after = before
    return changes
