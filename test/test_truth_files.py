import json

import numpy as np
import pytest

from monty_ros.errors import MontyError
from monty_ros.evaluation.truth_files import labels_of, read_truth
from monty_ros.geometry import make_pose

ENTRIES = [
    {"frame": 3, "object": "café mug", "position": [0.5, -1, 2], "orientation": [0, 0, 0.6, 0.8]},
    {"frame": 4, "object": None},
    {"object": "can", "visible": 0.25},
]
LINES = "\n".join(json.dumps(entry, ensure_ascii=False) for entry in ENTRIES)
TABLE = """frame,object,x,y,z,qx,qy,qz,qw,visible
3,café mug,0.5,-1,2,0,0,0.6,0.8,
4,,,,,,,,,
,can,,,,,,,,0.25
"""
SHEET = """Kitchen, take 2;;;;;;;;;;
;;;;;;;;;;
Frame ; Object;X;Y;Z;QX;QY;QZ;QW;Visible;Notes
3,0;"cafe\u0301 mug" ;0,5;\u22121;2;0;0;0,6;0,8;;"two
lines"
;;;;;;;;;;
4;;
; can;;;;;;;NA;25%;
"""


def truth(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return read_truth(folder / name)


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("lines.jsonl", LINES, "utf-8"),
        ("notepad.jsonl", LINES.replace("\n", "\r\n\r\n"), "utf-8-sig"),
        ("powershell.json", json.dumps(ENTRIES, indent=2), "utf-16"),
        ("jq.json", "\n".join(json.dumps(entry, indent=2) for entry in ENTRIES), "utf-8"),
        ("pandas.jsonl", LINES.replace(": 3,", ': 3.0, "confidence": 1,'), "utf-8"),
        ("table.csv", TABLE, "utf-8"),
        ("table.TSV", TABLE.replace(",", "\t").replace("\n", "\r"), "utf-16"),
        ("sheet.csv", SHEET.replace("\n", "\r\n"), "utf-8-sig"),
    ],
)
def test_every_way_to_save_it_gives_the_same_labels(tmp_path, name, text, encoding):
    frames = labels_of("any.mcap", truth(tmp_path, name, text, encoding))
    (mug,), (can,) = frames[3], frames[None]
    assert frames.keys() == {3, 4, None} and frames[4] == []
    assert (mug.name, can.name, can.visible, can.pose) == ("café mug", "can", 0.25, None)
    assert np.allclose(mug.pose, make_pose((0.5, -1, 2), (0, 0, 0.6, 0.8)))


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("t.json", LINES + "\n{", "line 4 column 2"),
        ("t.json", '[{"name": "mug"}]', 'entry 1: a label needs an "object"'),
        ("t.json", LINES + '\n{"object": "mug", "frames": 1}', "line 4: 'frames' is none of"),
        ("t.json", '{"object": "mug", "position": [1, 2, 3]}', "orientation of 4"),
        ("t.json", '{"object": "mug", "frame": true}', "whole number"),
        ("t.json", '{"object": 7}', "A name is text"),
        ("t.csv", TABLE.replace("3,", '"1,000",'), "line 2: a frame is a whole number"),
        ("t.csv", TABLE.replace("0.", "0,"), "line 2 has 13 cells"),
        ("t.csv", TABLE.replace("x,", "x (mm),", 1), r"'x_\(mm\)' is none of"),
        ("t.csv", TABLE.replace("0.8", "90"), "of length 1"),
        ("t.csv", TABLE.replace("0.25", "25"), "from 0 to 1"),
        ("t.csv", TABLE.replace("café mug", ""), "names no object"),
        ("t.csv", TABLE.replace("visible", "frame"), "two columns"),
        ("t.csv", TABLE.replace("object", "name"), "a column called object"),
        ("t.xlsx", "PK", "save the sheet as CSV"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, name, text, why):
    with pytest.raises(MontyError, match=why):
        truth(tmp_path, name, text)


def test_another_encoding_is_refused(tmp_path):
    with pytest.raises(MontyError, match="Save it as UTF-8"):
        truth(tmp_path, "t.csv", TABLE, "cp1252")


def test_a_source_is_a_name_or_a_path(tmp_path):
    (tmp_path / "bags").mkdir()
    (bag := tmp_path / "bags/a.mcap").touch()
    rows = "source,object", "a.mcap,named", "bags/a.mcap,near", f"{bag},far", "50,scene", ",all"
    labels = truth(tmp_path, "t.csv", "\n".join(rows))

    def names(source):
        return {label.name for label in labels_of(str(source), labels)[None]}

    assert names(bag) == {"named", "near", "far", "all"}
    assert names("other/a.mcap") == {"named", "all"}
    assert names("scenes/000050/") == {"scene", "all"}
