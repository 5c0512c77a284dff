"""A user's file of ground truth: entries of JSON, rows of a table, or BOP's labels."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from monty_ros.actions import Result
from monty_ros.bodies.recordings.files import read_bytes, reading
from monty_ros.errors import MontyError
from monty_ros.evaluation.labels import MAX_BYTES, Frames, Label, read_bop_labels
from monty_ros.geometry import Array, make_pose
from monty_ros.names import check_name

Labels = dict[str | None, Frames]  # by source, where None stands for every one
Entry = tuple[int, Any]  # with its line

AXES = "x", "y", "z", "qx", "qy", "qz", "qw"
KEYS = "object", "source", "frame", "position", "orientation", *AXES, "frame_id", "visible"
# Any other key is refused, as one that was misspelled would change the score unnoticed.
IGNORED = re.compile("|".join([r"(note|comment).*", "", *(each.name for each in fields(Result))]))
TABLES = ".csv", ".tsv", ".txt"
BLANKS = None, "", "null", "NULL", "NA", "N/A"
SPACE = re.compile(r"\s*")


def read_truth(path: Path) -> Labels:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise MontyError(f"{path}: save the sheet as CSV UTF-8, and give that.")
    with reading(path, "JSON, or a table named .csv"):
        text = _text(read_bytes(path, MAX_BYTES))
        entries = [*(_rows if path.suffix.lower() in TABLES else _values)(text)]
    match entries:
        case [(_, dict(frames))] if all(map(str.isdecimal, frames)):
            return {None: dict(read_bop_labels(path).items())}
    labels: Labels = {}
    for number, (line, entry) in enumerate(entries, 1):
        try:
            source, frame, found = _label(_given(entry))
        except MontyError as error:
            where = f"line {line}" if line else f"entry {number}"
            raise MontyError(f"{path}, {where}: {error}") from error
        spelled = source and _spelling(source, path.parent)
        labels.setdefault(spelled, {}).setdefault(frame, []).extend(found)
    return labels


def labels_of(source: str, labels: Labels) -> Frames:
    """Those for every input, and those that name this one or give its path."""
    frames: Frames = {}
    for spelling in None, _name(source), os.path.realpath(source):
        for frame, each in labels.get(spelling, {}).items():
            frames.setdefault(frame, []).extend(each)
    return frames


def check_sources(sources: Iterable[str], labels: Labels) -> None:
    """A name that two inputs bear would give one of them the other's labels."""
    named: dict[str, str] = {}
    for source in sources:
        if (name := _name(source)) in labels and named.setdefault(name, source) != source:
            raise MontyError(
                f"The truth's source {name!r} could be {named[name]} or {source}. Give its path."
            )


def _name(source: str) -> str:
    return _short(Path(os.path.normpath(Path(source).absolute())).name)


def _spelling(source: str, folder: Path) -> str:
    """A path is from the truth file's folder, or else from the working one."""
    if len((path := Path(source)).parts) == 1 and path.name and not source.startswith("./"):
        return _short(path.name)
    return os.path.realpath(folder / path if os.access(folder / path, os.F_OK) else path)


def _short(name: str) -> str:
    """A spreadsheet saves the scene 000050 as 50."""
    return name.lstrip("0") or "0" if name.isdecimal() else name


def _text(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise MontyError(f"byte {error.start} is not UTF-8. Save it as UTF-8.") from error


def _values(text: str) -> Iterator[Entry]:
    """One value of JSON after another. The items of a list have no line."""
    decoder, end, counted, line = json.JSONDecoder(), 0, 0, 1
    while (space := SPACE.match(text, end)) and (start := space.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        value, end = decoder.raw_decode(text, start)
        yield from ((0, each) for each in value) if isinstance(value, list) else [(line, value)]


def _rows(text: str) -> Iterator[Entry]:
    """Those below the header, which is the first row with a column called object."""
    for delimiter in ",;\t":
        rows = csv.reader(io.StringIO(text, None), delimiter=delimiter, skipinitialspace=True)
        head = next((row for row in rows if "object" in map(_key, row)), None)
        if head:
            break
    else:
        raise MontyError("it needs a header with a column called object, such as frame,object.")
    keys = [*map(_key, head)]
    if twice := [key for key in KEYS if keys.count(key) > 1]:
        raise MontyError(f"it has two columns called {twice[0]}.")
    for row in rows:
        cells = [cell.strip() for cell in row]
        if not any(cells) or cells[0].startswith("#") or [*map(_key, row)] == keys:
            continue
        if any(cells[len(keys) :]) or len(cells) <= keys.index("object"):
            raise MontyError(f"line {rows.line_num} has {len(cells)} cells, not {len(keys)}.")
        yield rows.line_num, dict(zip(keys, cells, strict=False))


def _key(text: str) -> str:
    return "_".join(text.lower().split())


def _given(entry: Any) -> dict[str, Any]:
    """What is not blank."""
    given = {_key(key): value for key, value in entry.items()} if isinstance(entry, dict) else {}
    if "object" not in given:
        raise MontyError('a label needs an "object": a name, or null where there is nothing.')
    if unknown := [key for key in given if key not in KEYS and not IGNORED.fullmatch(key)]:
        raise MontyError(
            f"{unknown[0]!r} is none of {', '.join(KEYS)}. To have it ignored, call it note."
        )
    return {key: value for key, value in given.items() if key in KEYS and value not in BLANKS}


def _label(given: dict[str, Any]) -> tuple[str | None, int | None, Sequence[Label]]:
    source = str(given["source"]) if "source" in given else None
    frame, visible, pose = _frame(given.get("frame")), given.get("visible"), _pose(given)
    if source and "\0" in source:
        raise MontyError(f"{source!r} is no path.")
    if "object" not in given:
        if pose is not None:
            raise MontyError("it has a pose, but names no object.")
        return source, frame, ()
    if visible is not None:
        text = str(visible)
        visible = _number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if not 0 <= visible <= 1:
            raise MontyError(f"visible is from 0 to 1, or such as 80%, not {text}.")
    name = check_name(given["object"])
    return source, frame, [Label(name, pose, visible, frame_id=given.get("frame_id"))]


def _frame(value: Any) -> int | None:
    if value is None:
        return None
    if not (whole := re.fullmatch(r"([0-9]{1,18})([.,]00?)?", str(value))):
        raise MontyError(f"a frame is a whole number in plain digits, not {value!r}.")
    return int(whole[1])


def _pose(given: dict[str, Any]) -> Array | None:
    if not given.keys() & {"position", "orientation", *AXES}:
        return None
    position = given.get("position", [given[axis] for axis in AXES[:3] if axis in given])
    orientation = given.get("orientation", [given[axis] for axis in AXES[3:] if axis in given])
    match position, orientation:
        case [_, _, _], [_, _, _, _]:
            position, orientation = [*map(_number, position)], [*map(_number, orientation)]
        case _:
            raise MontyError(
                "a pose is a position of 3 numbers and an orientation of 4, "
                f"or all of {', '.join(AXES)}."
            )
    if not 0.9 < np.linalg.norm(orientation) < 1.1:
        raise MontyError(f"an orientation is a quaternion xyzw of length 1, not {orientation}.")
    return make_pose(position, orientation)


def _number(value: Any) -> float:
    """No value here runs to thousands, so a comma is a decimal one."""
    try:
        number = float(str(value).replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = np.nan
    if not np.isfinite(number):
        raise MontyError(f"{value!r} is not a plain number, such as -0.25.")
    return number
