"""Mesh files parsed by trimesh, with checks for what it would let pass in silence."""

import codecs
import io
import json
import logging
import re
import struct
from pathlib import Path, PureWindowsPath
from typing import Any

import trimesh
from PIL import Image

from monty_ros.bodies.recordings.files import read_bytes, reading
from monty_ros.errors import MontyError

MAX_BYTES = 500_000_000
MAX_FACES = 5_000_000
MAX_TEXTURE_PIXELS = 8192**2

CUT_OFF = "the file is cut off. Copy or export it again."

_PLY_BYTES = {
    **dict.fromkeys(b"char uchar int8 uint8".split(), 1),
    **dict.fromkeys(b"short ushort int16 uint16".split(), 2),
    **dict.fromkeys(b"int uint float int32 uint32 float32".split(), 4),
    **dict.fromkeys(b"double float64 int64 uint64".split(), 8),
}

log = logging.getLogger(__name__)


def parse(path: Path) -> Any:
    """The file as a trimesh scene."""
    kind = path.suffix.lower()[1:]
    if kind not in _PARSERS:
        raise MontyError("a mesh must be an OBJ, PLY, STL or GLB file.")
    assets = _Assets(path.parent)
    scene = _PARSERS[kind](read_bytes(path, MAX_BYTES).removeprefix(codecs.BOM_UTF8), assets)
    if assets.errors:
        raise assets.errors[0]
    return scene


def check_faces(count: int) -> None:
    if count > MAX_FACES:
        raise MontyError(f"it has {count:,} faces, past the limit of {MAX_FACES:,}. Simplify it.")


class _Assets(dict[str, Any]):
    """The files that a mesh names. trimesh swallows their errors, so they are kept here."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.errors: list[MontyError] = []

    def find(self, name: str) -> Path | None:
        """Exporters write options before a name, backslashes, and folders of their own machine."""
        written = PureWindowsPath(re.sub(r"^(-\w+( +([-+.\d]+|on|off))+ +)+", "", name).strip('"'))
        places = self.folder / written.as_posix(), self.folder / written.name
        return next((place for place in places if place.is_file()), None)

    def __getitem__(self, name: str) -> bytes | str | None:
        try:
            path = self.find(name)
            if path is None:
                raise MontyError(f"it needs {name!r}, which is missing. Put that beside the mesh.")
            with reading(path, "a texture"):
                return _read_asset(path)
        except MontyError as error:
            self.errors.append(error)
            return None

    def get(self, name: str, default: Any = None) -> Any:
        return self[name]


def _read_asset(path: Path) -> bytes | str:
    data = read_bytes(path, MAX_BYTES)
    if path.suffix.lower() == ".mtl":
        return _text(data)
    if path.suffix.lower() != ".bin":
        check_texture(Image.open(io.BytesIO(data)))
    return data


def check_texture(image: Image.Image) -> None:
    if image.width * image.height > MAX_TEXTURE_PIXELS:
        raise MontyError(f"a texture of {image.width} x {image.height} is past 8192 x 8192 pixels.")


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", "surrogateescape")


def _load(content: bytes | str, kind: str, assets: _Assets, **options: bool) -> Any:
    file = io.StringIO(content) if isinstance(content, str) else io.BytesIO(content)
    load: Any = trimesh.load_scene
    return load(file, kind, assets, process=False, **options)


def _parse_obj(data: bytes, assets: _Assets) -> Any:
    check_faces(data.count(b"\nf"))
    text = "\n" + _text(data).replace("\r\n", "\n").replace("\t", " ")
    stated = re.search(r"\n# Faces: (\d+)\n", text[:2000])  # as MeshLab writes
    text = re.sub(r"\n +", "\n", re.sub(r"#(?<!\S#).*", "", text))
    if re.search(r"\nf [^\n-]*-", text):
        text = _count_from_the_start(text)
    if _ends_mid_line(text) or (stated and text.count("\nf ") < int(stated[1])):
        raise MontyError(CUT_OFF)
    library = re.search(r"\nmtllib +(.*\S)", text)
    unpainted = bool(library and "\nvt " not in text and not assets.find(library[1]))
    if library and unpainted:  # no texture can be lost, and every export names a library
        log.warning("%s is missing, so its colours are left out.", assets.folder / library[1])
    scene = _load(text, "obj", assets, skip_materials=unpainted)
    # Vertices come before faces, so a cut between two lines shows only as vertices left over.
    used, listed = sum(len(part.vertices) for part in scene.geometry.values()), text.count("\nv ")
    loose = max(0.05 * listed, 16) if text.endswith("\n") else 0.01 * listed
    if listed - used > loose and "\nl " not in text:  # lines use vertices too
        raise MontyError(
            f"its faces use only {used:,} of its {listed:,} vertices, so it looks cut off. "
            "Export it again, without loose vertices."
        )
    return scene


def _ends_mid_line(text: str) -> bool:
    keyword, *values = text.rpartition("\n")[2].split() or [""]
    if keyword != "f":
        return keyword in ("v", "vt", "vn") and "\nf " in text
    return len(values) < 3 or len({re.sub(r"\d+", "0", corner) for corner in values}) > 1


def _count_from_the_start(text: str) -> str:
    """A negative index counts back from its own line, but trimesh counts from the file's end."""
    counts = {"v": 0, "vt": 0, "vn": 0}

    def forward(corner: str) -> str:
        indices = zip(corner.split("/"), counts.values(), strict=False)
        return "/".join(str(n + 1 + int(i)) if i.startswith("-") else i for i, n in indices)

    lines = text.split("\n")
    for number, line in enumerate(lines):
        keyword, _, corners = line.partition(" ")
        if keyword in counts:
            counts[keyword] += 1
        elif keyword == "f":
            lines[number] = "f " + " ".join(map(forward, corners.split()))
    return "\n".join(lines)


def _parse_ply(data: bytes, assets: _Assets) -> Any:
    header, end, body = data.partition(b"end_header")
    counts = {name: int(n) for name, n in re.findall(rb"\nelement +(\w+) +(\d+)", header)}
    check_faces(counts.get(b"face", 0))
    if b"format ascii" in header:
        before, _, last = body.strip().rpartition(b"\n")
        short = len(last.split()) < len(before.rpartition(b"\n")[2].split())
        if before.count(b"\n") + 2 < sum(counts.values()) or (short and body[-1:] != b"\n"):
            raise MontyError(CUT_OFF)
    elif counts.get(b"face"):
        header, body = _triangulate(header, body, counts)
    if len(re.findall(rb"(?i)comment +TextureFile", header)) > 1:
        raise MontyError("a PLY can have only one texture here. Export it as OBJ or GLB.")
    return _load(_text(header).encode(errors="replace") + end + body, "ply", assets)


def _triangulate(header: bytes, body: bytes, counts: dict[bytes, int]) -> tuple[bytes, bytes]:
    """Blender writes faces of mixed sizes to a binary PLY, where trimesh wants them all alike."""
    before, _, faces = header.partition(b"element face")
    layout = re.fullmatch(rb" \d+(\s+property list uchar u?int \w+\s+)", faces)
    if not layout or list(counts) != [b"vertex", b"face"]:
        return header, body
    types = re.findall(rb"\nproperty (\w+)", before)
    start = body.index(b"\n") + 1 + counts[b"vertex"] * sum(_PLY_BYTES[name] for name in types)
    if len(body) - start == 13 * counts[b"face"]:  # triangles already
        return header, body
    stream, triangles = io.BytesIO(body[start:]), bytearray()
    for _ in range(counts[b"face"]):
        size = 4 * int.from_bytes(stream.read(1), "big")
        if not 0 < len(corners := stream.read(size)) == size:
            raise MontyError(CUT_OFF)
        for second in range(4, size - 4, 4):
            triangles += b"\3" + corners[:4] + corners[second : second + 8]
        check_faces(len(triangles) // 13)
    header = b"%belement face %d%b" % (before, len(triangles) // 13, layout[1])
    return header, body[:start] + triangles


def _parse_stl(data: bytes, assets: _Assets) -> Any:
    count = int.from_bytes(data[80:84], "little")
    if len(data) == 84 + 50 * count:  # binary
        check_faces(count)
        return _load(b" " * 80 + data[80:], "stl", assets)  # the title may be in any encoding
    if b"endsolid" not in data[-1000:].lower():
        raise MontyError(CUT_OFF)
    return _load(data.decode("ascii", "ignore").encode(), "stl", assets)


def _parse_glb(data: bytes, assets: _Assets) -> Any:
    magic, _, length, json_length = struct.unpack_from("<4s3I", data)
    if magic == b"glTF" and len(data) < length:
        raise MontyError(CUT_OFF)
    header, binary = json.loads(data[20 : 20 + json_length]), memoryview(data)[28 + json_length :]
    for extension in header.get("extensionsRequired", ()):
        if re.search("compression|basisu|quantization", extension):
            raise MontyError(f"it needs {extension}. Export it without compression.")
    for image in header.get("images", ()):
        if "bufferView" in image:
            view = header["bufferViews"][image["bufferView"]]
            check_texture(
                Image.open(io.BytesIO(binary[view.get("byteOffset", 0) :][: view["byteLength"]]))
            )
    return _load(data, "glb", assets)


_PARSERS = {"obj": _parse_obj, "ply": _parse_ply, "stl": _parse_stl, "glb": _parse_glb}
