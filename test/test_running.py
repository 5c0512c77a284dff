"""A robot that is left running: its jobs, what it notices, how it saves and how it stops."""

import configparser
import os
import pty
import select
import shlex
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from test_ai import SCENE, knowing
from test_store import model, room_for
from typer.main import get_command

from monty_ros import AI, store
from monty_ros.actions import Result
from monty_ros.bodies.twin.scene import default_scene
from monty_ros.cli.main import app
from monty_ros.components.settings import data_directory
from monty_ros.errors import MontyError

PATIENCE = 300  # seconds, spent only by a test that fails
RUN = [sys.executable, "-m", "monty_ros", "run", "--robot", "handheld", "--model"]


def heard(ai, count, ticks=600):
    """The next Results, of which there must be this many."""
    found = []
    for _ in range(ticks):
        found += [action for action in ai.tick() if isinstance(action, Result)]
        if count and len(found) == count:
            break
    assert len(found) == count
    return found


def present(ai):
    return sorted(result.object for result in ai.present)


def until(done, meanwhile=lambda: time.sleep(0.01)):
    end = time.monotonic() + PATIENCE
    while not done():
        assert time.monotonic() < end, "it never happened"
        meanwhile()


def test_it_notices_what_has_moved_changed_or_gone_and_is_otherwise_quiet():
    with default_scene(ai := knowing(*SCENE, "banana"), "handheld") as env:
        heard(ai, 3)
        heard(ai, 0, 40)
        env.move_object("mug", (2.8, 2.0, 0), (0, 0, 1, 0))
        (moved,) = heard(ai, 1)
        assert moved.position == pytest.approx(env.truth()["mug"][:3, 3], abs=0.005)
        env.remove_object("mug").add_object("banana", (2.8, 2.0, 0))
        assert heard(ai, 1)[0].object == "banana"
        env.remove_object("apple")
        heard(ai, 0, 60)
        assert present(ai) == ["banana", "soup_can"] and len(ai.memory) == 4


def test_find_goes_first_to_where_an_earlier_run_saw_it(tmp_path):
    knowing(*SCENE).save(path := tmp_path / "house.monty")
    with default_scene(first := AI().load(path), "handheld") as env:
        first.run("explore")
        place = env.truth()["soup_can"][:3, 3]
    seen = store.last_seen(path)["soup_can"]
    assert seen.pose[:3, 3] == pytest.approx(place, abs=0.005) and seen.time <= time.time()
    batches = []
    for ai in AI().load(path), knowing(*SCENE):
        with default_scene(ai, "handheld"):
            assert ai.run("find soup_can").object == "soup_can"
        batches.append(ai.batches)
    assert batches[0] < batches[1]


def test_jobs_are_given_queued_and_cancelled_while_it_runs():
    with default_scene(ai := knowing(*SCENE), "handheld"):
        ai.start("learn cup").queue("find apple").queue("find soup_can").queue("find cup")
        heard(ai, 0, 5)
        assert ai.status.startswith("learn cup: studying cup, then find apple and 2 more | 3 known")
        ai.cancel()
        assert [result.object for result in heard(ai, 3)] == ["apple", "soup_can", None]
        ai.queue("learn cup").queue("identify").cancel(everything=True)
        assert sorted(result.object for result in heard(ai, 3)) == sorted(SCENE)
        assert ai.status.startswith("explore")


def test_things_are_named_afterwards_and_a_provisional_name_is_never_used_twice(tmp_path):
    ai = knowing("apple", "soup_can").open(path := tmp_path / "house.monty")
    with default_scene(ai, "handheld"):
        ai.run("explore")
        with ai.saving():
            ai.agenda.command("rename object-1 to cup to go")
            assert heard(ai, 1)[0].object == "cup to go"
    assert store.names(path) == ["apple", "cup to go", "soup_can"]
    assert [each.taught for each in store.log(path)[:2]] == [True, False]
    store.forget(path, "cup to go")
    with default_scene(ai := AI().load(path), "handheld"):
        ai.run("explore")
    assert store.names(path) == ["apple", "object-2", "soup_can"]


def test_with_no_file_it_saves_to_a_new_one():
    with default_scene(ai := AI(), "handheld"):
        ai.subscribe(lambda _: ai.stop()).run()
    assert ai.path.parent == data_directory() / "runs" and store.names(ai.path) == ["object-1"]


def test_what_was_learned_is_saved_when_the_loop_fails(tmp_path):
    ai = AI().open(tmp_path / "a.monty")
    with default_scene(ai, "handheld"), pytest.raises(ZeroDivisionError):
        ai.subscribe(lambda _: 1 / 0).run()
    assert store.names(ai.path) == ["object-1"]


def test_the_loop_goes_on_while_the_disk_is_slow(tmp_path, monkeypatch):
    disk, save = threading.Event(), store.save
    monkeypatch.setattr(store, "save", lambda *a, **k: disk.wait(PATIENCE) and save(*a, **k))
    ai = AI().open(path := tmp_path / "a.monty")
    with default_scene(ai, "handheld"), ai.saving():
        heard(ai, 2)
        assert ai.status.endswith("saving") and not path.exists()
        disk.set()
        until(lambda: len(ai.keeper.saved) >= 2, ai.tick)
        assert {"object-1", "object-2"} <= {*store.names(path)}


def test_a_full_disk_is_shown_and_outlasted(tmp_path, monkeypatch):
    monkeypatch.setattr("monty_ros.keeper.RETRY", 0)
    ai = knowing("apple").save(path := tmp_path / "a.monty")
    with ai.saving():
        ai.memory["cup"] = model(0)
        with room_for(path.stat().st_size):
            until(lambda: "NOT SAVED" in ai.status, lambda: ai.keeper.poll(ai.memory))
        assert "full" in ai.status
        until(lambda: ai.status.endswith("| saved"), lambda: ai.keeper.poll(ai.memory))
        assert store.names(path) == ["apple", "cup"]


def test_what_cannot_be_saved_at_the_end_is_rescued(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    ai = knowing("apple").save(path := tmp_path / "a.monty")
    with pytest.raises(MontyError, match="monty memory merge"), ai.saving():
        ai.memory["cup"] = model(0)
        path.write_text("Something else has overwritten it.")
    assert store.names(next(tmp_path.glob("*/rescued.monty"))) == ["apple", "cup"]


def test_what_another_program_saved_between_runs_is_kept(tmp_path):
    store.save(path := tmp_path / "a.monty", {"mug": model(0), "bowl": model(1)})
    ai = AI().load(path)
    ai.memory["object-1"] = ours = model(2)
    store.save(path, {"object-1": model(3)}, forgotten=["bowl"])
    with ai.saving():
        assert ai.memory["object-2"] is ours
    assert store.names(path) == ["mug", "object-1", "object-2"]


@contextmanager
def running(command, **streams):
    with subprocess.Popen(command, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_monty_run_and_it_saves(tmp_path, number):
    path = tmp_path / "a.monty"
    with running([*RUN, path], stdout=subprocess.PIPE, text=True) as process:
        name = process.stdout.readline().split()[0]
        process.send_signal(number)
        assert process.wait(PATIENCE) == 0
    assert name in store.names(path) and [*tmp_path.iterdir()] == [path]


def test_a_terminal_shows_a_status_line_takes_jobs_and_stops_at_a_key(tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    knowing("apple", "soup_can").save(path := tmp_path / "a.monty")
    ours, theirs = pty.openpty()
    screen = bytearray()

    def read():
        assert not process.poll(), screen
        if select.select([ours], [], [], 0.1)[0]:
            screen.extend(os.read(ours, 4096))

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with running(["setsid", "--ctty", *RUN, path], **streams) as process:
        for shown, typed in [
            ("explore: watching | 3 known | saved", ":find pear\n"),
            ("no object named 'pear'", ":rename object-1 to tassé\x7fe\n"),
            ("tasse  confidence", "q"),
        ]:
            until(lambda shown=shown: shown.encode() in screen, read)
            os.write(ours, typed.encode())
        until(lambda: process.poll() == 0, read)
    os.close(ours), os.close(theirs)
    assert store.names(path) == ["apple", "soup_can", "tasse"]


def test_the_systemd_unit_runs_a_real_command_that_enables_no_motor():
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(Path(__file__).parents[1] / "systemd" / "monty.service")
    _, verb, *words = shlex.split(unit["Service"]["ExecStart"])
    given = get_command(app).commands[verb].make_context(verb, words).params
    assert (given["mode"], given["enable"], given["seconds"]) == ("hardware", False, None)
