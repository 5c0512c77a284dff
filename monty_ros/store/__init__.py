"""The .monty file and its history. Each verb of `monty memory` is one of these calls."""

from monty_ros.store.database import is_begun, split_version
from monty_ros.store.history import checkout, diff, forget, log, prune, rename, tag, untag, verify
from monty_ros.store.locks import Claim
from monty_ros.store.memories import check_writable, claim, last_seen, load, names, save
from monty_ros.store.merging import merge
from monty_ros.store.ply import export

__all__ = [
    "Claim",
    "check_writable",
    "checkout",
    "claim",
    "diff",
    "export",
    "forget",
    "is_begun",
    "last_seen",
    "load",
    "log",
    "merge",
    "names",
    "prune",
    "rename",
    "save",
    "split_version",
    "tag",
    "untag",
    "verify",
]
