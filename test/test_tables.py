import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import memory, model, surface
from scipy.spatial.distance import cdist

from monty_ros.cortex.fusion import HEIGHT, LIGHTNESS, MAX_POINTS, STRAY, as_points, fuse
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.tables import FACES, build_table, nearest
from monty_ros.geometry import unit

AXES = np.kron(np.eye(3), [[1], [-1]])


def look_up(tables, locations, normals, number=0):
    queries = zip(np.array(locations, float), np.array(normals, float), strict=True)
    return np.array(
        [nearest(tables, tables.objects[number], tuple(at), tuple(way)) for at, way in queries]
    )


@pytest.mark.parametrize("name", ["box", "mug"])
def test_nearest_agrees_with_brute_force_at_the_centres_of_cells(name):
    table, rng = model(name).table(), np.random.default_rng(0)
    origin, spacing, reach = (table.objects[0][key] for key in ("origin", "spacing", "reach"))
    near = rng.normal(rng.choice(table.points, 1500)["location"], reach / 2)
    locations = origin + (np.floor((near - origin) / spacing) + 0.5) * spacing
    normals = unit(rng.normal(size=near.shape))
    distances = cdist(locations, table.points["location"])
    distances[AXES[(normals @ AXES.T).argmax(1)] @ table.points["normal"].T < FACES] = np.inf
    least, found = distances.min(1), look_up(table, locations, normals)
    within, beyond = least < 0.99 * reach, least > 1.01 * reach
    assert within.sum() > 100 and beyond.sum() > 100
    assert (found[within] >= 0).all() and (found[beyond] == -1).all()
    assert_allclose(distances[within, found[within]], least[within], atol=0.05 * spacing)


def test_nothing_is_near_a_location_off_the_grid():
    far = [(9, 0, 0), (0, -9, 0), (0, 0, 1e30), (np.nan, 0, 0), (0, -np.inf, 0)]
    assert (look_up(model("box").table(), far, AXES[:5]) == -1).all()


def test_the_sides_of_a_thin_wall_stay_apart():
    side = np.tile([1, -1], 4000)
    spots = np.random.default_rng(0).uniform(0, 0.1, (len(side), 2))
    wall = Percepts.at(np.column_stack([spots, 0.001 + 0.0002 * side]), np.outer(side, (0, 0, 1)))
    table = build_table(*fuse(as_points(wall.surface)))
    found = look_up(table, [(0.05, 0.05, 0.001)] * 2, AXES[4:])
    assert_allclose(table.points["normal"][found], AXES[4:], atol=1e-6)


def test_joined_tables_answer_as_their_parts_do():
    parts = [model(name).table() for name in ("box", "mug", "sphere")]
    joined = memory("box", "mug", "sphere").index.shapes.tables
    for number, part in enumerate(parts):
        queries = part.points["location"][:100], part.points["normal"][:100]
        alone, together = look_up(part, *queries), look_up(joined, *queries, number)
        assert joined.points[together].tobytes() == part.points[alone].tobytes()
        first, count = joined.objects[number][["first_turn", "turns"]]
        assert np.array_equal(joined.turns[first : first + count], part.turns)


def test_a_table_knows_the_area_and_the_side_that_was_never_sensed():
    closed = model("box").table().objects[0]
    assert closed["area"] == pytest.approx(2 * (0.14 * 0.09 + 0.23 * 0.05), rel=0.4)
    assert not closed["opening"].any()
    seen = surface("box").surface
    opened = build_table(*fuse(as_points(seen[seen["normal"][:, 2] > -0.5]))).objects[0]
    assert opened["opening"][2] < -0.95


def test_fusion_is_a_weighted_mean_by_voxel_and_facing():
    rng = np.random.default_rng(0)
    samples = as_points(surface("mug").surface[::8])
    samples["weight"] = rng.uniform(0.2, 2, len(samples))
    samples["colour"][::3] = np.nan
    points, spacing = fuse(samples)
    voxels = np.floor(samples["location"].astype(float) / spacing)
    keys = np.column_stack([voxels, (samples["normal"] @ AXES.T).argmax(1)])
    cell_of = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    weights = np.bincount(cell_of, samples["weight"])
    kept = np.flatnonzero(weights >= STRAY * np.median(weights))
    assert len(points) == len(kept) < len(weights)
    for cell in rng.choice(kept, 150):
        own = samples[cell_of == cell]
        location = np.average(own["location"], 0, own["weight"])
        normal = unit(np.average(own["normal"], 0, own["weight"]))
        point = points[np.linalg.norm(points["location"] - location, axis=1).argmin()]
        assert_allclose(point["location"], location, atol=1e-6)
        assert_allclose(point["normal"], normal, atol=1e-4)
        assert_allclose(point["weight"], own["weight"].sum(), rtol=1e-4)
        height = np.average(((own["location"] - location) @ normal) ** 2, 0, own["weight"])
        assert_allclose(point["spread"][HEIGHT], height, rtol=0.01, atol=1e-10)
        if len(seen := own[~np.isnan(own["colour"][:, 0])]):
            colour = np.average(seen["colour"], 0, seen["weight"])
            shade = np.average((seen["colour"][:, 2] - colour[2]) ** 2, 0, seen["weight"])
            assert_allclose(point["colour"], colour, atol=1e-5)
            assert_allclose(point["spread"][LIGHTNESS], shade, atol=1e-5)
        else:
            assert np.isnan(point["colour"]).all()


def test_fusion_bounds_the_points_of_a_cloud_with_no_surface():
    rng = np.random.default_rng(0)
    cloud = Percepts.at(rng.uniform(0, 0.5, (50_000, 3)), rng.normal(size=(50_000, 3)))
    points, _ = fuse(as_points(cloud.surface))
    assert len(points) <= MAX_POINTS and 0.99 * len(cloud) < points["weight"].sum() <= len(cloud)
