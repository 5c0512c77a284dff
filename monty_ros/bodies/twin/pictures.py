"""Patterns and printed labels. Positions are fractions of a picture, from its bottom left."""

import cv2
import numpy as np

from monty_ros.geometry import Array

SIZE = 384
Colour = tuple[int, int, int]  # RGB


def cloud(rng: np.random.Generator, cells: tuple[int, int], shape: tuple[int, ...]) -> Array:
    """Smooth noise of about unit deviation, with so many independent rows and columns."""
    coarse = rng.standard_normal(cells, np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


class Canvas:
    """A square picture. Its `aspect` is the width over the height that it will be shown at."""

    def __init__(self, colour: Colour, aspect: float = 1.0) -> None:
        self.pixels: Array = np.full((SIZE, SIZE, 3), colour, np.uint8)
        self.aspect = aspect

    def band(self, colour: Colour, bottom: float, top: float, wave: float = 0.0) -> "Canvas":
        x, y = self._grid()
        y = y - wave * np.sin(12 * np.pi * x)
        return self._paint(colour, (bottom <= y) & (y <= top))

    def panel(self, colour: Colour, x: float, y: float, width: float, height: float) -> "Canvas":
        across, up = self._grid()
        return self._paint(colour, (abs(across - x) < width / 2) & (abs(up - y) < height / 2))

    def spot(self, colour: Colour, x: float, y: float, radius: float) -> "Canvas":
        across, up = self._grid()
        return self._paint(colour, np.hypot((across - x) * self.aspect, up - y) < radius)

    def spots(self, colour: Colour, y: float, radius: float, count: int) -> "Canvas":
        for i in range(count):
            self.spot(colour, (i + 0.5) / count, y, radius)
        return self

    def text(self, colour: Colour, words: str, x: float, y: float, width: float) -> "Canvas":
        ink = np.zeros((120, 70 * len(words)), np.uint8)
        cv2.putText(ink, words, (10, 80), cv2.FONT_HERSHEY_DUPLEX, 2, (255,), 5, cv2.LINE_AA)
        left, top, columns, rows = cv2.boundingRect(ink)
        wide = width * SIZE / columns
        tall = wide * self.aspect
        shift = x * SIZE - wide * (left + columns / 2), (1 - y) * SIZE - tall * (top + rows / 2)
        place = np.array([[wide, 0, shift[0]], [0, tall, shift[1]]])
        return self._paint(colour, cv2.warpAffine(ink, place, (SIZE, SIZE)) / 255)

    def small_print(self, x: float, y: float, width: float, height: float) -> "Canvas":
        self.panel((245, 245, 240), x, y, width, height)
        for i, line in enumerate(np.linspace(-0.4, 0.4, 9)):
            length = width * (0.65 + 0.2 * np.sin(5 * i))
            self.panel((40, 40, 45), x, y + line * height, length, height / 30)
        return self

    def mottle(self, colour: Colour, cells: tuple[int, int], cover: float = 0.4) -> "Canvas":
        """Blotches, or a grain where the rows and columns of cells differ greatly in number."""
        noise = cloud(np.random.default_rng([*colour, *cells]), cells, (SIZE, SIZE))
        return self._paint(colour, np.clip(cover + 0.35 * noise, 0, 1))

    def _grid(self) -> tuple[Array, Array]:
        steps = (np.arange(SIZE) + 0.5) / SIZE
        return steps[None], steps[::-1, None]

    def _paint(self, colour: Colour, cover: Array) -> "Canvas":
        weight = np.broadcast_to(cover, (SIZE, SIZE)).astype(np.float32)
        paint = np.tile(np.array(colour, np.uint8), (SIZE, SIZE, 1))
        self.pixels = cv2.blendLinear(paint, self.pixels, weight, 1 - weight)
        return self
