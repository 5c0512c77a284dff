"""Taking the colour of the light out of an image."""

import numpy as np

from monty_ros.geometry import Array

MOST_GAIN = 1.35  # between channels; anything more tinted is paint, not light


def white_balance(rgb: Array) -> Array:
    """Gains for red, green and blue that make the image's bright, nearly grey pixels grey."""
    step = max(rgb.shape[1] // 80, 1)
    logs = np.log(rgb[::step, ::step].reshape(-1, 3).astype(np.float32) + 1)
    level = logs.mean(1, keepdims=True)
    tint = logs - level
    plausible = np.exp(-np.square(tint).sum(1) / np.log(MOST_GAIN) ** 2)
    weight = plausible * np.exp(2 * (level[:, 0] - np.log(256))) * (logs.max(1) < np.log(252))
    # With little grey in view there is little to go on, and the gains stay near 1.
    return np.asarray(np.exp(-(weight @ tint) / (weight.sum() + 0.003 * len(weight))))
