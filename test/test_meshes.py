import struct

import numpy as np
import pytest
import trimesh
from PIL import Image

from monty_ros.bodies.recordings import mesh_formats
from monty_ros.bodies.recordings.meshes import read_mesh
from monty_ros.errors import MontyError

RED, GREEN, BLUE = (200, 0, 0), (0, 200, 0), (0, 0, 200)
SQUARE = "v 0 0 0\nv 0.1 0 0\nv 0.1 0.1 0\nv 0 0.1 0\n"
TEXTURED = SQUARE + "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl m\nf 1/1 2/2 3/3 4/4\n"
FORMATS = [
    ("obj", {}),
    ("ply", {}),
    ("ply", {"encoding": "ascii"}),
    ("stl", {}),
    ("stl", {"file_type": "stl_ascii"}),
    ("glb", {}),
]


def ball(radius=0.05):
    return trimesh.creation.icosphere(2, radius)


def write(path, text):
    path.write_bytes(text.encode())
    return path


def centres(mesh):
    """Each face's centre, and its colour."""
    middle = np.full((len(mesh.faces), 3), 1 / 3)
    return mesh.vertices[mesh.faces].mean(1), mesh.rgb(np.arange(len(middle)), middle)


def assert_red_above_blue(mesh):
    where, rgb = centres(mesh)
    assert np.allclose(rgb, np.where(where[:, 1:2] > 0.05, RED, BLUE), atol=1)


@pytest.fixture
def texture(tmp_path):
    Image.fromarray(np.array([[RED], [BLUE]], "u1")).save(tmp_path / "la tèxture #1.png")
    return "la tèxture #1.png"


@pytest.mark.parametrize(("suffix", "options"), FORMATS)
def test_a_plain_mesh_has_no_colour(tmp_path, suffix, options):
    path = tmp_path / f"ma bälle.{suffix.upper()}"
    ball().export(path, **options)
    mesh = read_mesh(path)
    assert np.allclose(mesh.vertices[mesh.faces], ball().triangles, atol=1e-7)
    assert np.isnan(centres(mesh)[1]).all()


@pytest.mark.parametrize(("suffix", "options"), FORMATS)
def test_a_cut_off_mesh_is_refused(tmp_path, suffix, options):
    path = tmp_path / f"a.{suffix}"
    ball().export(path, **options)
    whole = path.read_bytes()
    for share in np.linspace(0, 0.75, 40):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(MontyError, match=r"cut off|empty"):
            read_mesh(path)


@pytest.mark.parametrize(
    ("suffix", "kind"), [("obj", "vertex"), ("ply", "vertex"), ("glb", "vertex"), ("ply", "face")]
)
@pytest.mark.parametrize(("colour", "expected"), [(GREEN, GREEN), ((192,) * 3, np.nan)])
def test_vertex_and_face_colours(tmp_path, suffix, kind, colour, expected):
    painted = ball()
    setattr(painted.visual, f"{kind}_colors", colour)
    painted.export(tmp_path / f"a.{suffix}")
    assert np.allclose(centres(read_mesh(tmp_path / f"a.{suffix}"))[1], expected, equal_nan=True)


@pytest.mark.parametrize("before", ["", "-bm 0.5 ", "C:\\Users\\someone\\"])
def test_an_obj_as_windows_saves_it(tmp_path, texture, before):
    write(
        tmp_path / "mon modèle.mtl", f"\ufeffnewmtl m\r\nKd 0 0 0\r\nmap_Kd {before}{texture}\r\n"
    )
    text = "\ufeffmtllib mon modèle.mtl\n# un carré\n" + TEXTURED.replace("v ", " v\t").strip()
    assert_red_above_blue(read_mesh(write(tmp_path / "a.obj", text.replace("\n", "\r\n"))))


def test_several_materials_and_relative_indices(tmp_path, texture):
    write(tmp_path / "a.mtl", f"newmtl m\nmap_Kd {texture}\nnewmtl flat\nKd 0 0.7843 0\n")
    raised = SQUARE.replace(" 0\n", " 0.1\n")
    text = f"mtllib a.mtl\n{raised}usemtl flat\nf -4 -3 -2 -1 # the lid\n"
    text += TEXTURED.replace("1/1 2/2 3/3 4/4", "-4/-4 -3/-3 -2/-2 -1/-1")
    where, rgb = centres(read_mesh(write(tmp_path / "a.obj", text)))
    assert np.allclose(rgb[where[:, 2] > 0], [GREEN, GREEN], atol=1)
    assert np.allclose(sorted(rgb[where[:, 2] == 0].tolist()), [BLUE, RED])


def test_coordinates_without_a_texture_are_no_colour(tmp_path):
    assert read_mesh(write(tmp_path / "a.obj", TEXTURED)).paints == ()


def bop_ply(texture):
    fields = "".join(
        f"property float {name}\n" for name in ("x", "y", "z", "texture_u", "texture_v")
    )
    return (
        f"ply\nformat ascii 1.0\ncomment TextureFile {texture}\nelement vertex 4\n{fields}"
        "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
        "0 0 0 0 0\n100 0 0 1 0\n100 100 0 1 1\n0 100 0 0 1\n4 0 1 2 3\n"
    )


def test_a_textured_ply_in_millimetres(tmp_path, texture):
    path = write(tmp_path / "a.ply", "\ufeff" + bop_ply(texture).replace("\n", "\r\n"))
    with pytest.raises(MontyError, match=r"100 m across.*--units mm"):
        read_mesh(path)
    assert_red_above_blue(read_mesh(path, "mm"))


def test_a_binary_ply_of_mixed_polygons(tmp_path):
    fields = "".join(f"property float {axis}\n" for axis in "xyz")
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex 5\n{fields}"
        "element face 2\nproperty list uchar uint vertex_indices\nend_header\n"
    )
    vertices = np.random.default_rng(0).random((5, 3), "f4").tobytes()
    whole = header.encode() + vertices + struct.pack("<B4IB3I", 4, 0, 1, 2, 3, 3, 0, 1, 4)
    (tmp_path / "a.ply").write_bytes(whole)
    assert read_mesh(tmp_path / "a.ply").faces.tolist() == [[0, 1, 2], [0, 2, 3], [0, 1, 4]]
    (tmp_path / "a.ply").write_bytes(whole[:-1])
    with pytest.raises(MontyError, match="cut off"):
        read_mesh(tmp_path / "a.ply")


def test_a_glb_scene_is_put_together(tmp_path, texture):
    write(tmp_path / "a.mtl", f"newmtl m\nmap_Kd {texture}\n")
    square = trimesh.load_mesh(write(tmp_path / "a.obj", "mtllib a.mtl\n" + TEXTURED))
    scene = trimesh.Scene()
    for height in (0.2, 0.3):
        scene.add_geometry(
            square, transform=trimesh.transformations.translation_matrix((0, 0, height))
        )
    scene.export(tmp_path / "a.glb")
    mesh = read_mesh(tmp_path / "a.glb")
    assert set(mesh.vertices[:, 2].round(6)) == {0.2, 0.3}
    assert_red_above_blue(mesh)
    (tmp_path / "b.glb").write_bytes((tmp_path / "a.glb").read_bytes().replace(b"PNG", b"???"))
    with pytest.raises(MontyError, match="damaged"):
        read_mesh(tmp_path / "b.glb")


def test_what_a_mesh_names_must_be_there(tmp_path, caplog):
    obj = write(tmp_path / "a.obj", "mtllib a.mtl\n" + TEXTURED)
    with pytest.raises(MontyError, match=r"'a\.mtl', which is missing"):
        read_mesh(obj)
    assert read_mesh(write(tmp_path / "b.obj", f"mtllib a.mtl\n{SQUARE}f 1 2 3 4\n")).paints == ()
    assert "a.mtl is missing" in caplog.text
    write(tmp_path / "a.mtl", "newmtl m\nmap_Kd lost.png\n")
    for path in (obj, write(tmp_path / "a.ply", bop_ply("lost.png"))):
        with pytest.raises(MontyError, match=r"'lost\.png', which is missing"):
            read_mesh(path, "m")
    write(tmp_path / "lost.png", "not a picture")
    with pytest.raises(MontyError, match="not a texture"):
        read_mesh(obj)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SQUARE, "point cloud"),
        ("Dear reader\n", "no faces"),
        (SQUARE.replace("0.1", "nan", 1) + "f 1 2 3 4\n", "NaN"),
        (SQUARE.replace("0.1", "0.0001") + "f 1 2 3 4\n", "0.0001 m across"),
        (SQUARE + "f 1 2 3 4\nf 1 2", "cut off"),
        (SQUARE + "f 1 2 3 9\n", "damaged"),
        ("v 0 0 0\nv 0.1 0 0\nv 0.2 0 0\nf 1 2 3\n", "no area"),
    ],
)
def test_a_bad_mesh(tmp_path, text, message):
    with pytest.raises(MontyError, match=message):
        read_mesh(write(tmp_path / "a.obj", text))


@pytest.mark.parametrize(("suffix", "options"), FORMATS)
def test_too_many_faces(tmp_path, monkeypatch, suffix, options):
    monkeypatch.setattr(mesh_formats, "MAX_FACES", 100)
    ball().export(tmp_path / f"a.{suffix}", **options)
    with pytest.raises(MontyError, match="320 faces"):
        read_mesh(tmp_path / f"a.{suffix}")


def test_a_missing_file_and_unknown_units(tmp_path):
    with pytest.raises(MontyError, match=r"a\.obj: No such file"):
        read_mesh(tmp_path / "a.obj")
    with pytest.raises(MontyError, match="m, cm, mm, in"):
        read_mesh(tmp_path / "a.obj", "feet")


def test_a_real_scan(data):
    mesh = read_mesh(data / "ycb/011_banana/textured.obj")
    red, green, blue = centres(mesh)[1].mean(0)
    assert len(mesh.faces) == 16384
    assert red > green > 2 * blue
