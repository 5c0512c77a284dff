"""The live view, in a real browser, and what stands in for it without viser."""

import io
import json
import os
import pty
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import psutil
import pytest
import samples
import viser
from PIL import Image
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from monty_ros import AI, Environment, Insights, MontyError, Result, store
from monty_ros.bodies.twin.scene import default_scene
from monty_ros.cortex.memory import Memory
from monty_ros.geometry import transform
from monty_ros.insights import insights as insights_module
from monty_ros.insights.bench import bench_viewer

SCRIPT = "<script>alert(1)</script>"


def knowing(modules=1, **names):
    ai = AI(modules)
    ai.memory = Memory({name: samples.model(shape) for shape, name in names.items()})
    return ai


def until(condition):
    end = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


@contextmanager
def socket_to(url, **options):
    """What a page opens, without the cost of drawing it."""
    protocols = [f"viser-v{viser.__version__}"]
    settings = {"subprotocols": protocols, "proxy": None, "max_size": None, "max_queue": None}
    with connect(url.replace("http", "ws"), open_timeout=60, **settings, **options) as socket:
        yield socket


@contextmanager
def ticking(ai):
    """Runs the AI in a thread, and yields its Moments so far."""
    moments = []
    ai.publisher.watchers.insert(0, moments.append)
    loop = threading.Thread(target=ai.run, kwargs={"save": False})
    loop.start()
    try:
        until(lambda: moments)
        yield moments
    finally:
        ai.stop()
        loop.join()


@pytest.fixture
def insights(tmp_path):
    with Insights(tmp_path, port=0) as insights:
        yield insights


def test_the_page_shows_the_robot_think_and_can_pause_and_step(insights, page):
    ai = knowing(3, mug=SCRIPT, apple="apple")
    page.set_viewport_size({"width": 720, "height": 400})
    with default_scene(ai) as env:
        insights.show_environment(env)
        assert ai.run(f"find {SCRIPT}").object == SCRIPT
        page.goto(insights.url)
        for block in "status", "evidence", "votes", "results":
            page.locator(f"#{block}", has_text=SCRIPT).wait_for()
        assert re.search(r"\d+ percepts.*Goal: look", page.inner_text("#status"), re.S)
        assert page.locator("#evidence polyline").count() and page.locator("#taxels circle").count()
        assert page.get_by_alt_text("The camera's view").evaluate("e => e.naturalWidth") > 100

        def shows_ghost_and_percepts():
            picture = np.array(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))[:, :340]
            inks = (0, 145, 213), (255, 204, 0)
            return all((np.abs(picture - ink).max(2) < 12).sum() > 20 for ink in np.array(inks))

        page.add_style_tag(content="[role=alert] { display: none }")  # a notice that covers them
        until(shows_ghost_and_percepts)
        page.add_style_tag(content="canvas { display: none }")  # with no GPU, drawing is slow

        page.get_by_role("button", name="Pause").click()
        until(lambda: insights.viewer.is_paused)
        with ticking(ai) as moments:
            time.sleep(0.5)
            assert len(moments) == 1
            for _ in range(2):
                tick = int(page.inner_text("#tick").split()[1])
                page.get_by_role("button", name="Step").click()
                page.locator("#tick", has_text=f"tick {tick + 1}").wait_for()
            assert len(moments) == 2
            page.get_by_role("button", name="Play").click()
            until(lambda: len(moments) > 10)


def test_shots_hold_the_ghost_the_touch_and_the_tap(insights):
    with default_scene(ai := AI()) as env:
        insights.show_environment(env)
        result, mug = ai.run("learn mug"), env.objects["mug"]
        box, shots = transform(mug.pose, mug.solid.box), [*insights.film.shots]
    (ghost,), last = shots[-1].ghosts, shots[-1]
    for points in transform(ghost.pose, ghost.points()), last.locations():
        assert (np.abs(points - points.clip(box.min(0), box.max(0))) < 0.01).mean() > 0.99
    assert last.results == [result] and last.knock is not None
    assert 0 < np.count_nonzero(last.touch.loads) < len(last.touch.loads) / 2
    assert any(shot.percepts and not shot.results for shot in shots)  # as they land


def test_watching_changes_no_answer(insights):
    def answers(watched):
        ai, results = knowing(3, mug="mug", apple="apple"), []
        with default_scene(ai.subscribe(results.append), "handheld") as env:
            if watched:
                insights.show_environment(env).show_benchmarks(ai)
            ai.run("find apple")
            ai.run("identify")
        return [replace(result, cpu_seconds=0) for result in results]

    assert answers(True) == answers(False)


def test_an_ai_that_is_added_later_is_followed(insights):
    with Environment() as env:
        insights.show_environment(env)
        env.add_AI(ai := AI(), robot="handheld")
        ai.tick()
    assert insights.film.shots[-1].sight


def test_a_pause_never_holds_what_may_be_real_and_ends_with_its_page(insights):
    with default_scene(ai := AI(), "handheld") as env:
        viewer = insights.show_environment(env).viewer
        with socket_to(insights.url) as socket:
            assert viewer.wait_for_page(120)
            viewer.control("Pause")
            ai.body.environment = None  # as for any body but the twin's own
            for _ in range(3):
                ai.tick()
            ai.body.environment = env
            with ticking(ai) as moments:  # `stop` releases it
                assert len(moments) == 1
            with ticking(ai) as moments:
                socket.close()
                until(lambda: len(moments) > 2)


def test_it_listens_only_on_loopback_and_to_its_own_page(insights):
    insights.show_AI(AI())
    port = int(insights.url.rpartition(":")[2])
    sockets = psutil.Process().net_connections()
    assert {s.laddr.ip for s in sockets if s.laddr.port == port} == {"127.0.0.1"}
    with socket_to(insights.url, origin="http://localhost:9999") as tunnelled:
        assert tunnelled.recv(60)
    foreign = socket_to(insights.url, origin="https://example.org")
    with foreign as socket, pytest.raises(ConnectionClosed):
        socket.recv(60)


def test_a_port_that_is_taken_gives_way_to_the_next(insights):
    port = int(insights.show_AI(AI()).url.rpartition(":")[2])
    with Insights(port=port) as second:
        assert second.show_AI(AI()).url != insights.url
    for wrong in lambda: Insights(port=70000), lambda: insights.show_environment(AI()):
        with pytest.raises(MontyError):
            wrong()


def test_without_viser_it_saves_a_picture_and_says_how_to_get_more(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(insights_module, "find_spec", lambda _: None)
    name = r"$\mug$"  # not to be read as mathematics
    with default_scene(holder := AI(), "handheld") as env:
        Insights(tmp_path / "twin").show_environment(env.add_object("cup", name=name)).close()
        frames = holder.body.read()
    with Insights(tmp_path / "frame").show_AI(ai := knowing(mug=name)) as insights:
        assert name in [each.object for each in ai.step(frames) if isinstance(each, Result)]
        assert insights.url is None
    said = capsys.readouterr().err
    for path in (tmp_path / each / "environment.png" for each in ("twin", "frame")):
        assert np.array(Image.open(path))[..., :3].std() > 10 and str(path) in said
    assert "pip install viser" in said


def test_run_serves_the_page_and_keeps_its_output_to_json(tmp_path):
    store.save(model := tmp_path / "m.monty", samples.memory("mug", "apple", "soup_can"))
    command = [sys.executable, "-m", "monty_ros", "run", "--robot", "handheld", "--model", model]
    command += ["--set", "viewer.port=0", "--view", "--report", tmp_path / "r.html", "--json"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as run:
        try:
            url = next(line.split()[-1] for line in run.stderr if "live view" in line)
            with socket_to(url) as socket:
                assert socket.recv(60)
                first = run.stdout.readline()
                run.send_signal(signal.SIGTERM)
                lines = [first, *run.stdout]
            assert run.wait(120) == 0 and "Traceback" not in run.stderr.read()
        finally:
            run.kill()
    report = json.loads((tmp_path / "r.outcomes.json").read_text())
    assert [json.loads(line)["object"] for line in lines] == [
        outcome["object"] for outcome in report["outcomes"]
    ]
    assert report["found"] == len(lines)


def test_at_a_terminal_the_page_outlasts_the_job():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "monty_ros", "run", "--robot", "handheld", "--job", "identify"]
    remote = os.environ | {"SSH_CONNECTION": "yes", "MONTY_VIEWER_PORT": "0"}  # opens no browser
    with subprocess.Popen([*command, "--view"], stdin=theirs, stderr=theirs, env=remote) as run:
        os.close(theirs)
        try:
            with os.fdopen(ours) as terminal:
                line = next(line for line in terminal if "The page stays" in line)
                with socket_to(re.search(r"http://\S+", line)[0]) as socket:
                    assert socket.recv(60)
                run.send_signal(signal.SIGINT)
                assert run.wait(120) == 0
        finally:
            run.kill()


def test_the_benchmark_measures_with_a_page_open():
    costs = bench_viewer(ticks=30, rounds=1)
    assert [*costs] == ["arm", "camera"]
    assert all(cost.without_ms > 0 and cost.with_viewer_ms > 0 for cost in costs.values())
