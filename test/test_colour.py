import colorsys

import numpy as np
from numpy.testing import assert_allclose

from monty_ros.cortex.colour import from_hsv, from_rgb, noise_from_hsv, to_rgb

RGB = np.vstack(
    [np.random.default_rng(0).integers(256, size=(500, 3)), 255 * np.array([*np.ndindex(2, 2, 2)])]
)
HSV = np.array([colorsys.rgb_to_hsv(*rgb) for rgb in RGB / 255])


def test_rgb_comes_back():
    assert_allclose(to_rgb(from_rgb(RGB)).astype(int), RGB, atol=1)


def test_rgb_and_hsv_give_one_colour():
    # Hue round a hexagon and round a circle differ by up to 1.2 degrees.
    assert_allclose(from_rgb(RGB), from_hsv(HSV), atol=0.02)


def test_hue_wraps_round():
    assert_allclose(from_hsv(np.add(HSV, (1, 0, 0))), from_hsv(HSV), atol=1e-5)


def test_noisy_hsv_stays_finite_and_on_the_disc():
    hsv = np.random.default_rng(1).uniform(-1, 2, (500, 3))
    colour, noise = from_hsv(hsv), noise_from_hsv(hsv, 0.1)
    assert np.isfinite(colour).all() and (np.hypot(colour[:, 0], colour[:, 1]) <= 1).all()
    assert np.isfinite(noise).all() and (noise > 0).all()


def test_shade_changes_lightness_far_more_than_tint():
    bright = RGB[RGB.max(1) > 180]
    change = from_rgb(0.6 * bright) - from_rgb(bright)
    assert (change[:, 2] < -4 * np.hypot(change[:, 0], change[:, 1])).all()


def test_greys_have_no_tint_and_an_absent_colour_is_drawn_grey():
    assert not from_rgb(np.outer(range(256), (1, 1, 1)))[:, :2].any()
    absent = from_rgb(np.full(3, np.nan))
    red, green, blue = to_rgb(absent)
    assert np.isnan(absent).all() and 0 < red == green == blue < 255
