"""The ChArUco board: printing it, and finding it in a frame."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from monty_ros.errors import MontyError
from monty_ros.geometry import Array, transform
from monty_ros.readings import CameraReading, Intrinsics

SQUARES = 7, 5  # across and down: at 30 mm they fit on A4 and on Letter
MARKER = 0.75  # of a square
PAGE = 297, 210  # millimetres
DOTS = 10  # a millimetre
FEWEST = 10  # corners: more than a row holds, so they are never all on a line


class Sighting(NamedTuple):
    points: Array  # (N, 3) corners, in the board's frame
    pixels: Array  # (N, 2)
    intrinsics: Intrinsics
    pose: Array  # carries the board into the optical frame
    scale: float  # its range by the depth image, over its range by its size; NaN with no depth


@dataclass(frozen=True)
class Board:
    """Its frame is at its top left corner: x right, y down, z into the paper."""

    square: float = 0.03  # metres, as printed

    def __post_init__(self) -> None:
        if not 0.005 <= self.square <= 0.2:
            raise MontyError(f"A square is 5 to 200 mm across, not {1000 * self.square:g} mm.")

    @cached_property
    def _pattern(self) -> Any:
        markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
        return cv2.aruco.CharucoBoard(SQUARES, self.square, MARKER * self.square, markers)

    def picture(self, dots: int) -> Array:
        """Grey, with no margin, at so many pixels a square."""
        return self._pattern.generateImage((SQUARES[0] * dots, SQUARES[1] * dots))

    def write(self, path: str | Path) -> Path:
        """A PDF of one A4 page, to print at 100%. It replaces no file."""
        path, picture = Path(path), Image.fromarray(self.picture(round(1000 * DOTS * self.square)))
        page = Image.new("1", (DOTS * PAGE[0], DOTS * PAGE[1]), 1)
        left, top = (page.width - picture.width) // 2, (page.height - picture.height) // 2
        if min(left, top) < 10 * DOTS or path.suffix.lower() != ".pdf":
            raise MontyError("The board goes in a .pdf file, with squares of at most 38 mm.")
        page.paste(picture, (left, top))
        if path.exists():
            raise MontyError(f"{path} exists already. Print that, or choose another name.")
        page.save(path, resolution=25.4 * DOTS)
        return path

    def find(self, frame: CameraReading) -> Sighting | None:
        if frame.rgb is None:
            raise MontyError("The board is found in colour images, and this camera gives none.")
        grey = cv2.cvtColor(frame.rgb[..., :3], cv2.COLOR_RGB2GRAY)
        corners, ids, *_ = cv2.aruco.CharucoDetector(self._pattern).detectBoard(grey)
        if ids is None or len(ids) < FEWEST:
            return None
        points = np.asarray(self._pattern.getChessboardCorners(), float)[ids.ravel().astype(int)]
        pixels, (fx, fy, cx, cy) = np.reshape(corners, (-1, 2)).astype(float), frame.intrinsics
        lens = np.array([(fx, 0, cx), (0, fy, cy), (0, 0, 1)])
        _, turn, shift = cv2.solvePnP(points, pixels, lens, np.zeros(4))
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(turn)[0], shift.ravel()
        columns, rows = pixels.astype(int).T
        ratios = frame.depth[rows, columns] / transform(pose, points)[:, 2]
        scale = np.median(ratios[ratios > 0]) if (ratios > 0).any() else np.nan
        return Sighting(points, pixels, frame.intrinsics, pose, float(scale))
