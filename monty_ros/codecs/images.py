"""Image and CompressedImage messages, as colour and as depth."""

import struct

import cv2
import numpy as np

from monty_ros.codecs.headers import Fields, Message
from monty_ros.cortex.jit import kernel
from monty_ros.errors import MontyError
from monty_ros.geometry import Array

MAX_PIXELS = 40_000_000

# By encoding: the type of a sample, the samples in a pixel, and the way to RGB.
_COLOURS = {
    "rgb8": ("u1", 3, None),
    "bgr8": ("u1", 3, cv2.COLOR_BGR2RGB),
    "rgba8": ("u1", 4, cv2.COLOR_RGBA2RGB),
    "bgra8": ("u1", 4, cv2.COLOR_BGRA2RGB),
    "8UC3": ("u1", 3, cv2.COLOR_BGR2RGB),  # what cv_bridge calls OpenCV's own images
    "rgb16": ("u2", 3, None),
    "bgr16": ("u2", 3, cv2.COLOR_BGR2RGB),
    "uyvy": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    # OpenCV names a mosaic from its second row and column.
    "bayer_rggb8": ("u1", 1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": ("u1", 1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": ("u1", 1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": ("u1", 1, cv2.COLOR_BayerGB2RGB),
}
_GREYS = "mono8", "8UC1", "mono16"
_DEPTHS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4", "64FC1": "f8"}


def decode_colour(message: Message) -> Array | None:
    """(H, W, 3) uint8 RGB. A grey image gives None: it says nothing of colour."""
    if hasattr(message, "format"):
        image = _decompress(np.frombuffer(message.data, np.uint8))
        if image.ndim == 2:
            return None
        # The file is ordinary, unless the format says that OpenCV was handed RGB as its BGR.
        swapped = message.format.endswith(("compressed rgb8", "compressed rgb16"))
        conversion = cv2.COLOR_RGBA2RGB if swapped else cv2.COLOR_BGRA2RGB
    elif message.encoding in _GREYS:
        return None
    elif message.encoding in _COLOURS:
        sample, channels, way = _COLOURS[message.encoding]
        image = _pixels(message, sample, channels)
        if channels == 2 and message.width % 2:
            raise MontyError(f"{message.encoding} needs an even width, not {message.width}.")
        conversion = cv2.COLOR_RGBA2RGB if way is None else way
    else:
        raise MontyError(f"colour is {', '.join(_COLOURS)} or grey, not {message.encoding!r}.")
    if image.itemsize == 2:
        image = (image >> 8).astype(np.uint8)
    return cv2.cvtColor(image, conversion)


def decode_depth(message: Message) -> Array:
    """(H, W) float32 metres, with 0 for no reading."""
    if hasattr(message, "format"):
        depth = _compressed_depth(message.format, np.frombuffer(message.data, np.uint8))
    elif message.encoding in _DEPTHS:
        depth = _pixels(message, _DEPTHS[message.encoding], 1)[..., 0]
    else:
        raise MontyError(f"depth is {', '.join(_DEPTHS)}, not {message.encoding!r}.")
    if depth.dtype.kind == "u":
        return np.divide(depth, 1000, dtype=np.float32)
    metres: Array = np.fmax(depth, 0, dtype=np.float32)
    metres[metres == np.inf] = 0
    return metres


def encode_image(image: Array, millimetres: bool = False) -> Fields:
    """RGB, or depth in metres."""
    if image.ndim == 3:
        encoding, data = "rgb8", image.tobytes()
    elif millimetres:
        rounded = np.where(image < 65.535, np.round(1000 * image), 0)
        encoding, data = "16UC1", rounded.astype("<u2").tobytes()
    else:
        encoding, data = "32FC1", np.where(image > 0, image, np.nan).astype("<f4").tobytes()
    return {
        "height": image.shape[0],
        "width": image.shape[1],
        "encoding": encoding,
        "step": len(data) // len(image),
        "data": data,
    }


def _pixels(message: Message, sample: str, channels: int) -> Array:
    kind = np.dtype(sample).newbyteorder(">" if message.is_bigendian else "<")
    height, width, step = int(message.height), int(message.width), int(message.step)
    data, row = np.frombuffer(message.data, np.uint8), width * channels * kind.itemsize
    if not (0 < height * width <= MAX_PIXELS and step >= row and len(data) == height * step):
        raise MontyError(
            f"{len(data)} bytes in rows of {step} are no {width}x{height} {message.encoding} image."
        )
    rows = np.ascontiguousarray(data.reshape(height, step)[:, :row])
    return rows.view(kind).reshape(height, width, channels).astype(sample, copy=False)


def _decompress(data: Array) -> Array:
    image = cv2.imdecode(data, cv2.IMREAD_UNCHANGED) if len(data) else None
    if image is None or image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise MontyError("the compressed image is damaged, or too large.")
    return image


def _compressed_depth(kind: str, data: Array) -> Array:
    """Millimetres as uint16, or metres. A 12-byte header holds A and B of depth = A / (v - B)."""
    has_header = "compressedDepth" in kind
    image = _rvl(data[12:]) if kind.endswith("rvl") else _decompress(data[12 * has_header :])
    if image.dtype != np.uint16 or image.ndim != 2:
        raise MontyError(
            f"depth compressed as {kind!r} has lost its values. "
            "Use the raw topic, or compressedDepth."
        )
    if not (has_header and kind.startswith("32FC1")):
        return image
    _, a, b = struct.unpack("<iff", data[:12].tobytes())
    with np.errstate(all="ignore"):
        return np.where(image > 0, a / (image.astype(np.float32) - b), 0)


def _rvl(data: Array) -> Array:
    words = np.frombuffer(data[: len(data) // 4 * 4].tobytes(), "<u4")
    if len(words) > 2 and 0 < int(words[0]) * int(words[1]) <= MAX_PIXELS:
        image = np.zeros((words[1], words[0]), np.uint16)
        if _unroll(words[2:], image.ravel()):
            return image
    raise MontyError("the RVL image is damaged, or too large.")


@kernel
def _unroll(words: Array, pixels: Array) -> bool:
    """Runs of: a count of zeros, a count of readings, and each reading's zigzag difference."""
    done = number = shift = value = 0
    left = -2  # readings still to come in this run; -2 and -1 stand for its two counts
    for nibble in range(8 * len(words)):
        bits = int(words[nibble // 8]) >> (28 - 4 * (nibble % 8))
        number |= (bits & 7) << shift
        shift += 3
        if shift > 33:
            return False
        if bits & 8:
            continue
        if left == -2:
            done, left = done + number, -1
        elif left == -1:
            left = number
        else:
            value += (number >> 1) ^ -(number & 1)
            pixels[done] = value
            done, left = done + 1, left - 1
        if done + max(left, 0) > len(pixels):
            return False
        if done == len(pixels):
            return True
        number, shift, left = 0, 0, left or -2
    return False
