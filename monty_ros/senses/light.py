"""Taking the colour of the light out of an image."""

import numpy as np

from monty_ros.geometry import Array

MOST_GAIN = 1.35  # between channels; anything more tinted is paint, not light


def white_balance(rgb: Array) -> Array:
    """Gains for red, green and blue that make the image's bright, nearly grey pixels grey."""
    step = max(rgb.shape[1] // 80, 1)
    logs = np.log(rgb[::step, ::step, :3].reshape(-1, 3).T.astype(np.float32, order="C") + 1)
    level = logs.mean(0)
    tint = logs - level
    plausible = np.exp(-np.square(tint).sum(0) / np.log(MOST_GAIN) ** 2)
    weight = plausible * np.exp(2 * (level - np.log(256))) * (logs.max(0) < np.log(252))
    # With little grey in view there is little to go on, and the gains stay near 1.
    return np.asarray(np.exp(-(tint @ weight) / (weight.sum() + 0.003 * len(weight))))
