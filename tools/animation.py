"""Films the viewer for the README: python tools/animation.py docs/pictures/viewer.gif

It needs chromium, and the extras that `make setup` installs.
"""

import io
import shutil
import sys
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from monty_ros import AI, EarAgent, EyeAgent, FingerAgent, Insights, learn
from monty_ros.bodies.twin.catalogue import mesh_path
from monty_ros.bodies.twin.scene import default_scene
from monty_ros.geometry import make_pose, orientation_of

KNOWN = "apple", "cup", "jar", "soup_can"
TURN, SHIFT = (0, 0, 0.34, 0.94), (0.02, 0.01, 0)  # it still shows a side that the arm has seen
BEAT, REST = 220, 1800  # milliseconds on a frame, and on a job's last
SIZE = {"width": 940, "height": 740}
NO_NOTICES = ".mantine-Notification-root { display: none }"  # such as that there is no GPU


def film(insights, ai, page, job, frames, last=1):
    """Do a job, and then go back through it: some frames from all over, and its last few."""
    watchers = ai.publisher.watchers
    insights.film.shots = shots = list(insights.film.shots)  # so that none is dropped
    first = insights.film.count + 1
    watchers.insert(0, lambda _: setattr(insights.film, "every_step", True))
    ai.run(job, save=False)
    del watchers[0]
    end = insights.film.count
    numbers = [*np.linspace(first, end - last, frames).astype(int), *range(end - last + 1, end + 1)]
    for number in map(int, numbers):
        insights.viewer.control(number)
        page.get_by_text(f"tick {shots[number - 1].tick}", exact=True).wait_for()
        page.wait_for_timeout(1000)
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        yield picture, REST if number == end else BEAT * (2 if number > end - last else 1)
    insights.viewer.control("Play")


def main(path):
    with TemporaryDirectory() as folder:
        learn([mesh_path(name) for name in KNOWN], f"{folder}/known.monty")
        ai = AI(num_learning_modules=3).load(f"{folder}/known.monty")
    ai.add_agents(EyeAgent().add_vision_sensor(4), FingerAgent().add_actuator(), EarAgent())
    with default_scene(ai) as env, Insights(port=0) as insights, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
        )
        page = browser.new_page(viewport=SIZE)
        page.set_default_timeout(120_000)
        page.goto(insights.show_environment(env).url)
        page.add_style_tag(content=NO_NOTICES)
        frames = [*film(insights, ai, page, "learn mug", 22)]
        moved = env.truth()["mug"] @ make_pose(orientation=TURN)
        env.move_object("mug", moved[:3, 3] * (1, 1, 0) + SHIFT, orientation_of(moved))
        frames += film(insights.show_environment(env), ai, page, "identify", 5, last=5)
    pictures, durations = zip(*frames, strict=True)
    palette = Image.fromarray(np.vstack(pictures[::3])).quantize(255, Image.Quantize.MAXCOVERAGE, 2)
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures)
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    main(sys.argv[1])
