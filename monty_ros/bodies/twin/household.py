"""The built-in objects' designs, in millimetres. Each stands on the origin, with z up."""

from collections.abc import Callable

import numpy as np

from monty_ros.bodies.twin.pictures import Canvas
from monty_ros.bodies.twin.shapes import Part, box, lathe, smooth, tube

WHITE, CREAM, BLACK, STEEL = (244, 243, 238), (240, 226, 190), (35, 33, 36), (172, 177, 184)
RED, ORANGE, YELLOW, BROWN = (200, 40, 38), (236, 128, 36), (244, 204, 56), (104, 66, 36)
GREEN, TEAL, BLUE, PLUM = (52, 132, 66), (32, 146, 150), (36, 72, 160), (112, 36, 84)


def wood() -> Canvas:
    return Canvas((204, 158, 102)).mottle((150, 100, 56), (5, 48))


def cup() -> list[Part]:
    glaze = Canvas(ORANGE).band(WHITE, 0.47, 1).band(WHITE, 0.17, 0.19)
    glaze.spots(WHITE, 0.33, 0.035, 7).band(BROWN, 0.53, 0.58)
    outside = [(0, 0), (26, 0), (29, 0), (30, 6), (40, 92), (40, 95)]
    return [lathe(smooth([*outside, (36.5, 95), (36.5, 92), (27, 9), (25, 5), (0, 5)], 2), glaze)]


def mug() -> list[Part]:
    glaze = Canvas(BLUE, 0.95).band(CREAM, 0.49, 1).band(YELLOW, 0.18, 0.2)
    glaze.text(WHITE, "COFFEE", 0.25, 0.34, 0.3).spot(YELLOW, 0.75, 0.34, 0.08)
    outside = [(0, 0), (37, 0), (41, 0), (41, 5), (41, 89), (41, 92)]
    inside = [(36.5, 92), (36.5, 89), (36.5, 11), (36.5, 6), (30, 6), (0, 6)]
    handle = [(39, 20, 6), (56, 21, 5), (72, 44, 5), (69, 76, 5), (48, 75, 5), (39, 75, 6)]
    return [lathe(smooth(outside + inside, 2), glaze), tube(smooth(handle), Canvas(BLUE))]


def bowl() -> list[Part]:
    glaze = Canvas(TEAL).band(WHITE, 0.32, 0.35, 0.025).band(CREAM, 0.5, 1).band(TEAL, 0.56, 0.58)
    outside = [(0, 0), (32, 0), (36, 0), (36, 6), (68, 22), (79, 60), (79, 64)]
    inside = [(75, 64), (75, 60), (64, 25), (32, 8), (0, 8)]
    return [lathe(smooth(outside + inside), glaze)]


def plate() -> list[Part]:
    glaze = Canvas(WHITE, 2.6).band(BLUE, 0.49, 0.53).spots(BLUE, 0.59, 0.028, 16)
    glaze.band(BLUE, 0.66, 0.67).band(YELLOW, 0.93, 1)
    under = [(0, 0), (62, 0), (68, 0), (84, 12), (108, 17), (111, 19)]
    return [lathe(smooth([*under, (108, 22), (82, 17), (67, 5), (60, 5), (0, 5)], 2), glaze)]


def bottle() -> list[Part]:
    glass = Canvas((30, 92, 52), 0.75).band(CREAM, 0.2, 0.5).band(RED, 0.22, 0.24)
    glass.text(BLACK, "OLIVE", 0.5, 0.43, 0.3).spot(GREEN, 0.5, 0.32, 0.05)
    glass.small_print(0.12, 0.37, 0.16, 0.2).band(YELLOW, 0.86, 1)
    body = [(0, 0), (28, 0), (33, 0), (33, 8), (33, 120), (33, 150), (13, 172), (13, 205)]
    return [lathe(smooth([*body, (15, 208), (15, 226), (14, 230), (0, 230)], 2), glass)]


def soup_can() -> list[Part]:
    label = Canvas(RED, 2.2).band(WHITE, 0.55, 1).spot(YELLOW, 0.5, 0.5, 0.15)
    label.text(RED, "Tomato", 0.5, 0.8, 0.34).text(WHITE, "SOUP", 0.5, 0.18, 0.25)
    label.small_print(0.12, 0.5, 0.17, 0.7).spot(GREEN, 0.86, 0.3, 0.14)
    tin = Canvas(STEEL).band((140, 145, 152), 0.4, 0.45).band((140, 145, 152), 0.6, 0.65)
    return [
        lathe([(0, 2), (31, 2), (32, 0), (34, 0), (34, 3), (33, 3)], tin),
        lathe([(33, 3), (33, 99)], label),
        lathe([(33, 99), (34, 99), (34, 102), (32, 102), (31, 100), (0, 100)], tin),
    ]


def cereal_box() -> list[Part]:
    front = Canvas(YELLOW, 0.7).band(RED, 0.72, 0.93).text(WHITE, "OAT RINGS", 0.5, 0.82, 0.88)
    front.spot(BLUE, 0.5, 0.37, 0.27).spot(WHITE, 0.5, 0.37, 0.22)
    for x, y in [(0.36, 0.42), (0.55, 0.48), (0.66, 0.35), (0.45, 0.27)]:
        front.spot(ORANGE, x, y, 0.055).spot(WHITE, x, y, 0.02)
    back = Canvas(YELLOW, 0.7).band(GREEN, 0, 0.3, 0.02).spot(ORANGE, 0.72, 0.52, 0.13)
    back.text(BLUE, "Good morning", 0.5, 0.85, 0.85).small_print(0.27, 0.55, 0.36, 0.3)
    facts = Canvas(YELLOW).small_print(0.5, 0.45, 0.8, 0.7)
    side = Canvas(RED, 0.22).text(WHITE, "OAT", 0.5, 0.82, 0.8).spot(YELLOW, 0.5, 0.3, 0.08)
    top = Canvas(RED, 3.2).text(WHITE, "OAT RINGS", 0.5, 0.5, 0.7)
    return box((60, 190, 270), [front, back, facts, side, Canvas(CREAM), top])


def book() -> list[Part]:
    cover = Canvas((24, 44, 84), 0.7).text(CREAM, "THE MOON", 0.5, 0.84, 0.78)
    cover.spot(CREAM, 0.5, 0.48, 0.2).spot((24, 44, 84), 0.62, 0.53, 0.17).band(TEAL, 0, 0.15, 0.02)
    back = Canvas((24, 44, 84)).small_print(0.5, 0.6, 0.7, 0.4).band(TEAL, 0, 0.15, 0.02)
    spine = Canvas(TEAL, 6.0).text(CREAM, "THE MOON", 0.5, 0.5, 0.55)
    pages = Canvas(WHITE).mottle((205, 196, 170), (60, 2))
    return box((210, 148, 34), [pages, pages, pages, spine, back, cover])


def jar() -> list[Part]:
    glass = Canvas(PLUM, 1.7).band(WHITE, 0.38, 0.75).text(PLUM, "Plum jam", 0.5, 0.62, 0.36)
    glass.spots(PLUM, 0.46, 0.03, 12)
    lid = Canvas(WHITE)
    for i in range(12):
        lid.panel(RED, (i + 0.5) / 12, 0.5, 1 / 24, 1)
    body = [(0, 0), (35, 0), (42, 0), (42, 9), (42, 72), (42, 84), (34, 88), (34, 94)]
    top = [(34, 94), (37, 94), (37, 107), (35, 109), (0, 109)]
    return [lathe(smooth(body, 2), glass), lathe(top, lid)]


def teapot() -> list[Part]:
    china = Canvas(WHITE, 1.7).band(GREEN, 0.28, 0.3, 0.012).spots(RED, 0.45, 0.05, 8)
    china.spots(YELLOW, 0.45, 0.018, 8).band(GREEN, 0.66, 0.7).band(GREEN, 0.88, 1)
    body = [(0, 0), (38, 0), (44, 0), (74, 30), (70, 78), (40, 100), (38, 106), (5, 112)]
    spout = [(64, 42, 15), (90, 48, 12), (96, 82, 8), (118, 100, 6)]
    handle = [(-62, 32, 6), (-100, 40, 6), (-116, 84, 6), (-84, 98, 6), (-55, 82, 6)]
    return [
        lathe(smooth([*body, (7, 118), (14, 126), (7, 132), (0, 132)], 2), china),
        tube(smooth(spout), Canvas(WHITE).band(GREEN, 0.85, 1)),
        tube(smooth(handle), Canvas(GREEN)),
    ]


def apple() -> list[Part]:
    skin = Canvas((186, 28, 34)).mottle((226, 170, 62), (4, 26), 0.12)
    profile = [(0, 8), (8, 3), (20, -3), (36, 18), (42, 50), (28, 76), (10, 71), (0, 62)]
    stalk = smooth([(0, 62, 1.5), (1, 76, 1.5), (7, 86, 2)], 2)
    return [lathe(smooth(profile), skin), tube(stalk, Canvas(BROWN), 8)]


def banana() -> list[Part]:
    skin = Canvas(YELLOW).mottle((176, 130, 40), (40, 14), 0).band((168, 176, 58), 0.84, 1)
    skin.band(BROWN, 0, 0.05).band(BROWN, 0.96, 1)
    spine = [(-88, 44, 4), (-74, 28, 18), (-30, 6, 18), (28, 6, 18), (68, 32, 18), (79, 50, 5)]
    upright = tube(smooth([*spine, (88, 70, 5.5)]), skin, 10)
    return [Part(upright.grid[..., [0, 2, 1]] * (1, -1, 1), skin).moved(y=30, z=17)]


def hammer() -> list[Part]:
    shaft = wood().band(BLACK, 0, 0.42).band(RED, 0.42, 0.46)
    grip = [(0, 0), (14, 0), (15, 10), (13, 100), (10, 180), (11, 268), (0, 268)]
    head = [(-52, 275, 14), (-34, 275, 14), (-26, 275, 9), (-14, 275, 15), (16, 275, 15)]
    claw = [(42, 271, 9), (66, 254, 2)]
    parts = [lathe(smooth(grip, 2), shaft), tube(smooth(head + claw, 2), Canvas(STEEL))]
    return [Part(grid[..., [2, 0, 1]], picture).moved(-140, 0, 15) for grid, picture in parts]


def ball() -> list[Part]:
    rubber = Canvas(WHITE)
    for i, colour in enumerate([RED, YELLOW, BLUE]):
        rubber.panel(colour, (i + 0.25) / 3, 0.5, 1 / 6, 0.8)
    angle = np.linspace(0, np.pi, 33)
    return [lathe(45 * np.column_stack([np.sin(angle), 1 - np.cos(angle)]), rubber)]


def vase() -> list[Part]:
    clay = Canvas((190, 98, 58), 0.7).band(BLACK, 0.2, 0.32).band(CREAM, 0.25, 0.27, 0.015)
    clay.band(BLACK, 0.38, 0.39).band(BLACK, 0.48, 1)
    outside = [(0, 0), (30, 0), (35, 0), (62, 66), (52, 112), (18, 146), (24, 176), (36, 190)]
    inside = [(31, 191), (20, 177), (14, 146), (48, 110), (58, 66), (31, 6), (0, 6)]
    return [lathe(smooth(outside + inside), clay)]


def chair() -> list[Part]:
    timber, cloth = wood(), Canvas((60, 104, 140)).mottle((40, 74, 108), (50, 50))
    blocks = [((36, 36, 420), (190, y, 0)) for y in (-190, 190)]  # front legs
    blocks += [((36, 36, 880), (-210, y, 0)) for y in (-190, 190)]  # back legs and posts
    blocks += [((364, 20, 30), (-10, y, 180)) for y in (-190, 190)]  # stretchers
    blocks += [((20, 344, 70), (-210, 0, z)) for z in (570, 685, 800)]  # slats
    frame = [part.moved(*at) for size, at in blocks for part in box(size, [timber] * 6)]
    seat = box((412, 430, 40), [timber] * 5 + [cloth])
    return frame + [part.moved(14, 0, 420) for part in seat]


DESIGNS: dict[str, tuple[Callable[[], list[Part]], str]] = {  # each with its material
    "apple": (apple, "rubber"),
    "ball": (ball, "rubber"),
    "banana": (banana, "rubber"),
    "book": (book, "cardboard"),
    "bottle": (bottle, "glass"),
    "bowl": (bowl, "ceramic"),
    "cereal_box": (cereal_box, "cardboard"),
    "chair": (chair, "wood"),
    "cup": (cup, "ceramic"),
    "hammer": (hammer, "metal"),
    "jar": (jar, "glass"),
    "mug": (mug, "ceramic"),
    "plate": (plate, "ceramic"),
    "soup_can": (soup_can, "metal"),
    "teapot": (teapot, "ceramic"),
    "vase": (vase, "ceramic"),
}
