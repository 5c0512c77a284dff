"""Percept files: an .npz of readings in order."""

import io
import math
import zipfile
from pathlib import Path

import numpy as np

from monty_ros.bodies.recordings.files import read_bytes, reading
from monty_ros.cortex.colour import from_hsv, noise_from_hsv
from monty_ros.cortex.percepts import Percepts
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, unit

COLUMNS = {"location": 3, "normal": 3, "direction": 3, "curvature": 2, "hsv": 3}
MAX_READINGS = 2_000_000
MAX_BYTES = 500_000_000
MAX_SIZE = 3.0  # metres along an axis
MAX_OFFSET = 1000.0  # metres from the origin; beyond it float32 blurs a surface


def read_percepts(
    path: str | Path,
    location_noise: float = 0.002,
    normal_noise_degrees: float = 2.0,
    hsv_noise: float = 0.1,
) -> Percepts:
    """The readings of a percept file. It has no noise figures, so the caller gives them."""
    if min(noise := (location_noise, normal_noise_degrees, hsv_noise)) <= 0:
        raise MontyError(f"No sensor is exact: set percept_files' noise above 0, not {noise}.")
    with reading(Path(path), "an .npz of percepts"):
        arrays = _read_arrays(Path(path))
        _check(arrays)
    features = {"curvature": arrays["curvature"]} if "curvature" in arrays else {}
    if (hsv := arrays.get("hsv")) is not None:
        features |= {"colour": from_hsv(hsv), "colour_noise": noise_from_hsv(hsv, hsv_noise)}
    return Percepts.at(
        arrays["location"],
        unit(arrays["normal"]),
        location_noise=location_noise,
        normal_noise=math.radians(normal_noise_degrees),
        **features,
    )


def _read_arrays(path: Path) -> dict[str, Array]:
    with zipfile.ZipFile(io.BytesIO(read_bytes(path, MAX_BYTES))) as archive:
        held = [member.removesuffix(".npy") for member in archive.namelist()]
        for name in ("location", "normal"):
            if name not in held:
                raise MontyError(f"it has no array {name!r}. Its arrays are {held[:10]}.")
        return {name: _read_array(archive, name) for name in COLUMNS if name in held}


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    """The header is checked first: `numpy.load` would take whatever memory it asks for."""
    with archive.open(f"{name}.npy") as file:
        np.lib.format.read_magic(file)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.kind not in "fiu":
            raise MontyError(f"{name!r} must hold plain numbers, not {dtype}.")
        if shape[1:] != (COLUMNS[name],):
            raise MontyError(f"{name!r} must have shape (N, {COLUMNS[name]}), not {shape}.")
        if not 0 < shape[0] <= MAX_READINGS:
            raise MontyError(f"it has {shape[0]:,} readings, and needs 1 to {MAX_READINGS:,}.")
        values = np.frombuffer(file.read(math.prod(shape) * dtype.itemsize), dtype)
    return values.reshape(shape, order="F" if fortran else "C").astype(float, order="C")


def _check(arrays: dict[str, Array]) -> None:
    location, normal = arrays["location"], arrays["normal"]
    for name, values in arrays.items():
        if len(values) != len(location):
            raise MontyError(f"it has {len(location)} locations but {len(values)} of {name!r}.")
        if not (sound := np.abs(values) < 1e30).all():
            raise MontyError(f"{name!r} is NaN or infinite at reading {sound.all(1).argmin()}.")
    if (lengths := np.einsum("ij,ij->i", normal, normal)).min() < 1e-12:
        raise MontyError(f"'normal' is zero at reading {lengths.argmin()}.")
    if (size := max(map(np.ptp, location.T))) > MAX_SIZE:
        raise MontyError(
            f"its locations span {size:.4g} m, past the limit of {MAX_SIZE:g} m. "
            "If they are in millimetres, divide them by 1000."
        )
    if np.abs(location).max() > MAX_OFFSET:
        raise MontyError(f"its locations lie over {MAX_OFFSET:g} m from the origin. Use metres.")
    if "hsv" in arrays and np.abs(arrays["hsv"] - 0.5).max() > 3:  # more than noise could stray
        raise MontyError("'hsv' must run from about 0 to 1, not to 100, 255 or 360.")
