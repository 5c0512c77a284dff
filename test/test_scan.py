import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from monty_ros.cortex.colour import to_rgb
from monty_ros.geometry import unit
from monty_ros.senses.mesh import Mesh, Paint
from monty_ros.senses.scan import look, scan


def mesh_of(*parts):
    whole = trimesh.util.concatenate(parts)
    return Mesh(np.array(whole.vertices), np.array(whole.faces))


def cast_rays(triangles, rotation, pixel):
    """The slow way: solve for every ray against every triangle."""
    local = triangles @ rotation
    low, high = local.min((0, 1)), local.max((0, 1))
    hits = []
    for y in np.arange(low[1] + pixel / 2, high[1], pixel):
        for x in np.arange(low[0] + pixel / 2, high[0], pixel):
            met = []
            for face, corners in enumerate(local):
                shares = np.linalg.solve([*corners.T[:2], [1, 1, 1]], [x, y, 1])
                if shares.min() >= 0:
                    met.append((shares @ corners[:, 2], face, shares))
            hits += [min(met)[1:], max(met)[1:]] if met else []
    return map(np.array, zip(*hits, strict=True))


@pytest.mark.parametrize("seed", range(4))
def test_the_rasteriser_agrees_with_casting_rays(seed):
    rng = np.random.default_rng(seed)
    vertices, faces = rng.uniform(-1, 1, (36, 3)), rng.permutation(36).reshape(-1, 3)
    rotation = np.ascontiguousarray(Rotation.from_quat(rng.normal(size=4)).as_matrix())
    hits = look(vertices, faces, rotation, 0.1)
    face, shares = cast_rays(vertices[faces], rotation, 0.1)
    a, b, c = vertices[faces[face].T]
    assert hits["face"].tolist() == face.tolist()
    assert np.allclose(hits["barycentric"], shares, atol=1e-5)
    assert np.allclose(hits["location"], np.einsum("nc,cnk->nk", shares, [a, b, c]), atol=1e-5)
    assert np.allclose(np.abs((hits["normal"] * unit(np.cross(b - a, c - a))).sum(1)), 1)
    toward = (hits["normal"] @ rotation[:, 2]).reshape(-1, 2)
    assert (toward[:, 0] < 0).all() and (toward[:, 1] > 0).all()


def test_only_the_outside_is_seen_whatever_the_winding():
    mesh = mesh_of(*(trimesh.creation.icosphere(3, radius) for radius in (0.05, 0.045)))
    mesh.faces[::3] = mesh.faces[::3, ::-1]
    surface = scan(mesh).surface
    assert np.linalg.norm(surface["location"], axis=1).min() > 0.049
    assert (unit(surface["location"]) * surface["normal"]).sum(1).min() > 0.99
    assert np.abs(surface["normal"].mean(0)).max() < 0.01
    assert np.isnan(surface["colour"]).all()
    assert surface.tobytes() == scan(mesh).surface.tobytes()


def test_a_sheet_has_two_sides_and_its_own_colours():
    corners = np.array([[0, 0, 0], [0.1, 0, 0], [0, 0.1, 0]])
    paint = Paint(0, corners[None].astype("f4") * 2000)
    surface = scan(Mesh(corners, np.array([[0, 1, 2]]), (paint,))).surface
    assert 60_000 <= len(surface) <= 100_000
    assert (surface["normal"][:, 2] > 0).mean() == 0.5
    assert np.allclose(to_rgb(surface["colour"]), surface["location"] * 2000, atol=10)


@pytest.mark.parametrize("size", [(0.01, 0.01, 0.01), (2, 1, 1), (1, 0.002, 0.002), (1, 1, 0.001)])
def test_any_size_and_shape_gives_about_as_many_percepts(size):
    assert 60_000 <= len(scan(mesh_of(trimesh.creation.box(size)))) <= 100_000
