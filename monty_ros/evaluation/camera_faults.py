"""What a structured-light camera makes of an ideal image. Each frame draws its own strengths."""

import cv2
import numpy as np

from monty_ros.bodies.twin.pictures import cloud
from monty_ros.bodies.twin.rendering import Image
from monty_ros.geometry import Array, unit

Rng = np.random.Generator
DISPARITY_STEP = 0.0029  # 1/m: an eighth of a pixel, at 575 px of focal length over 75 mm


def photograph(image: Image, sight: Array, lamp: Array, lit: Array, rng: Rng) -> Array:
    """RGB. `sight` (H, W, 3) and `lamp` are unit directions; `lit` is where the lamp reaches."""
    shape = lit.shape
    lit = _blur(lit, rng.uniform(2, 8))
    ambient = rng.uniform(0.35, 0.75)
    shade = ambient * (0.8 + 0.2 * _blur(_dot(image.normal, -sight), 1))
    shade += (1 - ambient) * 1.4 * lit * np.maximum(image.normal @ lamp, 0)
    shade *= np.exp(0.08 * cloud(rng, (3, 3), shape))
    gloss = np.append(rng.uniform(0, 0.8, image.owner.max() + 1) ** 2, 0)[image.owner]
    glint = (
        lit * gloss * np.maximum(_dot(image.normal, unit(lamp - sight)), 0) ** rng.uniform(30, 150)
    )
    # A thing is never quite the colour of its scan, and its neighbours tint the light on it.
    paint = np.exp(rng.normal(0, 0.1, (image.owner.max() + 2, 3)), dtype=np.float32)[image.owner]
    light = paint * image.albedo**2.2 * shade[..., None] + glint[..., None]

    warmth, green = rng.normal(0, 0.12), rng.normal(-0.03, 0.06)
    light *= np.exp(rng.normal(0.3, 0.35) + np.array([warmth, green, -warmth]))
    rgb = _blur(np.minimum(light, 1) ** (rng.uniform(0.85, 1.45) / 2.2), rng.uniform(0.5, 1.4))
    grey = rgb.mean(2, keepdims=True)
    rgb = 0.5 + rng.uniform(0.9, 1.2) * (grey + rng.uniform(0.8, 1.3) * (rgb - grey) - 0.5)
    rgb += rng.uniform(0.01, 0.07) * _blur(rng.standard_normal(rgb.shape), 0.7)
    rgb += rng.uniform(0, 1) * (rgb - _blur(rgb, 1.5))  # the camera's own sharpening
    return np.asarray(np.clip(255 * rgb + 0.5, 0, 255), np.uint8)


def measure_depth(image: Image, sight: Array, projected: Array, focal: float, rng: Rng) -> Array:
    """Depth in metres. `projected` is where the projector's pattern reaches."""
    shape = projected.shape
    speckle = focal / 575 * rng.uniform(2, 3.5)  # pixels over which errors are shared

    disparity = np.divide(1, image.depth, out=np.zeros(shape, np.float32), where=image.depth > 0)
    window = 2 * round(speckle / 2) + 1
    fattened = cv2.dilate(disparity, np.ones((3, 3), np.uint8))  # near things win their edges
    disparity = np.where(_noise(rng, speckle, shape) > rng.uniform(0, 1.5), fattened, disparity)
    disparity = cv2.medianBlur(disparity, 5)
    disparity = cv2.bilateralFilter(disparity, window + 4, rng.uniform(0.008, 0.025), speckle)
    # Some cameras also round off edges, and fill the creases between things.
    rounded = cv2.bilateralFilter(disparity, 4 * window + 1, rng.uniform(0.01, 0.04), 2 * speckle)
    disparity += np.float32(max(rng.uniform(-0.5, 1), 0)) * (rounded - disparity)
    jump = cv2.morphologyEx(disparity, cv2.MORPH_GRADIENT, np.ones((window, window), np.uint8))

    trouble = rng.uniform(0.3, 0.9) * _blur(jump > 0.04 * disparity, 1) + _blur(~projected, 1)
    trouble += _blur(_dot(image.normal, -sight) < rng.uniform(0.12, 0.28), 1.5)
    trouble += rng.uniform(0, 0.3) * _blur(image.albedo.max(2) < 0.12, 2)  # dark paint
    trouble += 0.5 * np.maximum(_noise(rng, 7 * speckle, shape) - rng.uniform(1.2, 2.5), 0)
    kept = (trouble + 0.13 * _noise(rng, speckle, shape) < 0.55) & (disparity > 0.1)

    error = rng.uniform(0.2, 0.55) * _noise(rng, 1.5 * speckle, shape)
    error += rng.uniform(0.1, 0.4) * _noise(rng, 6 * speckle, shape)
    step = DISPARITY_STEP * rng.uniform(0.7, 1.3)
    depth = 1 / (step * np.maximum(np.round(disparity / step + error), 1))
    depth += rng.uniform(0.001, 0.003) * depth * cloud(rng, (3, 4), shape)
    sunk = np.append(rng.exponential(0.001, image.owner.max() + 1), 0)[image.owner]
    depth += _blur(
        sunk * (1 + 0.7 * _noise(rng, 12 * speckle, shape)), 3
    )  # into translucent things
    depth = np.round(depth * rng.normal(1, 0.004), 3) * kept
    return _displace(depth, rng.uniform(1, 3), rng.uniform(0.3, 0.9), speckle, rng)


def rough_mask(mask: Array, rng: Rng) -> Array:
    """A mask whose outline is a few pixels off."""
    level = _blur(_displace(mask, rng.uniform(0, 2.5), rng.uniform(0.3, 1.2), 30, rng), 1.5)
    return np.asarray(level > rng.uniform(0.2, 0.7))


def _displace(picture: Array, shift: float, wobble: float, grain: float, rng: Rng) -> Array:
    """Move a picture by `shift` pixels in some direction, and each part by `wobble` more."""
    offset = shift * unit(rng.normal(size=2))
    y, x = (
        (axis + move + wobble * _noise(rng, grain, picture.shape)).astype(np.float32)
        for axis, move in zip(np.indices(picture.shape), offset, strict=True)
    )
    return cv2.remap(picture.astype(np.float32), x, y, cv2.INTER_NEAREST)


def _noise(rng: Rng, grain: float, shape: tuple[int, ...]) -> Array:
    return cloud(rng, (round(shape[0] / grain), round(shape[1] / grain)), shape)


def _blur(picture: Array, pixels: float) -> Array:
    return cv2.GaussianBlur(picture.astype(np.float32), (0, 0), pixels)


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("ijk,ijk->ij", a, b))
