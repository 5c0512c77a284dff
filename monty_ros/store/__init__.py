"""The .monty file and its history."""

from monty_ros.store.snapshots import Snapshot, check_writable, history, load, names, save

__all__ = ["Snapshot", "check_writable", "history", "load", "names", "save"]
