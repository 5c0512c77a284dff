import json
import os
import pty
import select
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile
import trimesh
from PIL import Image

from monty_ros import config, learn, store
from monty_ros.actions import Result
from monty_ros.bodies.twin.catalogue import mesh_path
from monty_ros.cli import main as cli
from monty_ros.cli.interrupts import interruptible
from monty_ros.cli.output import say_result, say_table
from monty_ros.components.settings import data_directory
from monty_ros.components.threads import THREADS
from monty_ros.evaluation.bench import find_meshes
from monty_ros.evaluation.knocks import phone_knock
from monty_ros.evaluation.scenes import write_scenes
from monty_ros.evaluation.scoring import score_scenes, score_walks
from monty_ros.evaluation.walks import write_walks

MONTY = [sys.executable, "-m", "monty_ros"]
NAMES = "banana", "mug", "teapot"
KEYS = "source frame object confidence position orientation frame_id steps cpu_seconds"


@pytest.fixture
def monty(capfd, monkeypatch, tmp_path):
    """Runs `monty` in this process and an empty folder. Returns its output, or else its error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    for name in THREADS:
        monkeypatch.setenv(name, "1")

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["monty", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            cli.main()
        out, err = capfd.readouterr()
        assert end.value.code == status, err
        if status:
            assert not out
            return err
        return [json.loads(line) for line in out.splitlines()] if "--json" in arguments else out

    return run


@pytest.fixture(scope="module")
def walks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walks")
    list(write_walks({name: mesh_path(name) for name in NAMES}, folder, episodes=1, seed=3))
    learn(sorted(folder.glob("learn/*")), folder / "walks.monty")
    return folder


@pytest.fixture
def meshes(tmp_path):
    for name in NAMES:
        shutil.copytree(mesh_path(name).parent, tmp_path / "meshes" / name)
    return tmp_path / "meshes"


def results_of(lines):
    return [Result(**line) for line in lines]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *MONTY[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "recognize" in done.stdout
    assert not {"numpy", "numba", "cv2", "pybullet", "matplotlib"} & set(done.stderr.split())


def test_threads_default_to_one_unless_set(monty, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setenv("MKL_NUM_THREADS", "3")
    monty("--help")
    assert (os.environ["OMP_NUM_THREADS"], os.environ["MKL_NUM_THREADS"]) == ("1", "3")


def test_meshes_are_learned_and_recognised_in_the_default_memory(monty, meshes):
    monty("learn", meshes)
    assert monty("memory", "list", "--json") == [[{"name": name} for name in NAMES]]
    assert list(files_in(data_directory())) == [data_directory() / "memory.monty"]
    moved = trimesh.load_mesh(mesh_path("teapot")).apply_translation((0.1, 0.2, 0.3))
    moved.apply_scale(1000).export("moved.stl")
    (line,) = monty("recognize", "./moved.stl", "--units", "mm", "--json")
    assert list(line) == [*KEYS.split(), "symmetry", "candidates"]
    assert (line["source"], line["object"]) == ("./moved.stl", "teapot")
    np.testing.assert_allclose(line["position"], (0.1, 0.2, 0.3), atol=0.004)
    assert "unknown" in monty("recognize", mesh_path("hammer"))


def test_percept_files_give_one_result_each(monty, walks):
    monty("learn", *walks.glob("learn/*"), "--model", "m.monty")
    lines = monty("recognize", *walks.glob("test/*"), "--model", "m.monty", "--json")
    score = score_walks(results_of(lines), walks)
    assert score.episodes == score.correct == len(NAMES)
    assert score.mean_adds_mm < 4


def test_knocks_are_named_without_a_pose(monty):
    rng = np.random.default_rng(0)
    for material in "glass", "wood":
        paths = [f"{material}{number}.wav" for number in range(8)]
        for path in paths:
            knock = phone_knock(rng, material)
            soundfile.write(path, knock.samples, knock.rate)
        monty("learn", *paths[1:], "--name", material)
    lines = monty("recognize", "glass0.wav", "wood0.wav", "--json")
    assert [(x["object"], x["position"]) for x in lines] == [("glass", None), ("wood", None)]


@pytest.mark.parametrize("noise", ["location_noise", "normal_noise_degrees", "hsv_noise"])
def test_zero_noise_is_refused(monty, walks, noise):
    config(f"percept_files.{noise}", 0.0)
    model = walks / "walks.monty"
    assert "above 0" in monty("recognize", walks / "test/0000.npz", "--model", model, status=2)


def test_real_frames(monty, data):
    scenes = sorted(data.glob("real_rgbd/ycbv/0*"))
    monty("learn", data / "ycb")
    results = results_of(monty("recognize", *scenes, "--masks", "--json"))
    score = score_scenes(results, scenes, find_meshes(data / "ycb"))
    assert len(results) == score.objects == 18 * 7  # each object is in seven frames
    assert score.found >= 16 * 7


def test_recognize_opens_no_truth_and_writes_nothing(monty, data, tmp_path):
    monty("learn", data / "ycb/011_banana", "--model", "m.monty")
    scene = shutil.copytree(data / "real_rgbd/ycbv/000050", tmp_path / "scene")
    before = files_in(tmp_path)
    spy = "import sys; sys.addaudithook(lambda e, a: e == 'open' and print(a[0], file=sys.stderr))"
    command = [sys.executable, "-c", f"{spy}; from monty_ros.cli.main import main; main()"]
    command += ["recognize", scene, "--model", "m.monty", "--masks", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "scene_camera.json" in done.stderr and "scene_gt" not in done.stderr
    named = [line for line in map(json.loads, done.stdout.splitlines()) if line["object"]]
    assert {(line["object"], line["frame_id"]) for line in named} == {("011_banana", "camera")}
    assert files_in(tmp_path) == before and not files_in(data_directory())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("learn good.npz missing.obj", "No such file"),
        ("learn good.npz cut.npz", "cut off"),
        ("learn good.npz nan.npz", "NaN"),
        ("learn empty.obj", "empty"),
        ("learn huge.stl", "--units"),
        ("learn huge.stl --units furlong", "furlong"),
        ("learn silence.wav", "no knock"),
        ("learn good.npz --name=", "A name needs"),
        ("learn good.npz --model cut.npz", "cut.npz"),
        ("recognize nan.npz --json", "NaN"),
        ("recognize good.npz --model missing.monty", "missing.monty"),
        ("memory list --model good.npz", "good.npz"),
        ("run --mode hardware --port ./no-arm --model good.npz", "no-arm"),
        ("run --job dance", "dance"),
        ("run --robot nobody", "nobody"),
        ("run --seconds nan", "--seconds"),
        ("run --model good.npz/m.monty", "good.npz"),
        ("demo --out memory.monty", "a picture"),
        ("bench walks --skip nothing", "nothing"),
        ("bench walks --leave-out 99", "left out"),
        ("bench walks --peer ./no-python", "no-python"),
        ("bench scenes --scenes .", "no BOP scene"),
    ],
)
def test_bad_input_changes_nothing(monty, walks, tmp_path, arguments, cause):
    config("paths.data", tmp_path)
    shutil.copy(walks / "walks.monty", "memory.monty")
    good = Path(shutil.copy(walks / "test/0000.npz", "good.npz"))
    Path("cut.npz").write_bytes(good.read_bytes()[:1000])
    np.savez("nan.npz", location=np.full((9, 3), np.nan), normal=np.ones((9, 3)))
    Path("empty.obj").touch()
    trimesh.creation.box((90, 80, 70)).export("huge.stl")
    soundfile.write("silence.wav", np.zeros(8000), 16000)
    before = files_in(tmp_path)
    assert cause in monty(*arguments.split(), status=2).splitlines()[-1]
    assert files_in(tmp_path) == before


def test_users_text_stays_text(monty, walks, capfd):
    path = shutil.copy(walks / "learn/mug.npz", "[red]\x1b[2J.npz")
    assert "[/b] :smile:" in monty("learn", path, "--name", "[/b] :smile:")
    assert monty("recognize", path).startswith(r"[red]\x1b[2J.npz: [/b] :smile:")
    assert "\x1b" not in monty("learn", "\x1b[2J.obj", status=2)
    say_table(["name"], [["[/b] :smile:\x1b"]])
    assert r"[/b] :smile:\x1b" in capfd.readouterr().out


def test_json_has_no_nan(capfd):
    say_result(Result("NaN", np.nan, (np.inf, 0.0, 0.0)), as_json=True)
    line = json.loads(capfd.readouterr().out, parse_constant=pytest.fail)
    assert (line["object"], line["confidence"], line["position"]) == ("NaN", None, [None, 0, 0])


def test_progress_goes_to_the_terminal_and_a_closed_pipe_ends_quietly(walks):
    command = [*MONTY, "recognize", *500 * [walks / "test/0000.npz"], "--json"]
    command += ["--model", walks / "walks.monty"]
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env=environment
    ) as child:
        assert json.loads(child.stdout.readline())["object"] in NAMES
        child.stdout.close()
    shown = b"".join(iter(lambda: _unread(screen), b""))
    os.close(screen), os.close(terminal)
    assert b"Recognising" in shown and b"Error" not in shown


def _unread(descriptor):
    return os.read(descriptor, 1 << 16) if select.select([descriptor], [], [], 0.1)[0] else b""


def test_run_keeps_what_it_learns_apart_and_writes_only_then(monty):
    (line,) = monty("run", "--robot", "handheld", "--job", "identify", "--json")
    assert line["object"] is None and not files_in(data_directory())
    monty("run", "--robot", "handheld", "--job", "learn my mug")
    before = files_in(data_directory())
    assert list(before) == [data_directory() / "twin.monty"]
    (line,) = monty("run", "--job", "identify", "--json")
    assert line["object"] == "my mug" and files_in(data_directory()) == before


def test_run_ends_after_its_seconds(monty):
    assert monty("run", "--seconds", "0.001", "--model", "m.monty", "--json") == []
    assert not Path("m.monty").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_run_saves_when_interrupted(tmp_path, stop):
    command = [*MONTY, "run", "--robot", "handheld", "--model", tmp_path / "new/m.monty", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        first = json.loads(child.stdout.readline())
        child.send_signal(stop)
        assert b"Traceback" not in child.communicate()[1]
    assert child.returncode == 0
    assert first["object"] in store.names(tmp_path / "new/m.monty")


def test_ctrl_c_gets_through_a_library_that_swallows_or_wraps_it():
    with pytest.raises(KeyboardInterrupt), interruptible():
        with suppress(BaseException):
            signal.raise_signal(signal.SIGINT)
        try:
            time.sleep(10)
        except KeyboardInterrupt as error:
            raise SystemError from error


def test_demo(monty, tmp_path):
    out = monty("demo")
    rows = {words[0]: words[1:] for line in out.splitlines() if (words := line.split())}
    assert rows["vase"][:3] == ["(never", "seen)", "unknown"]
    assert sum(words[:1] == [name] for name, words in rows.items()) >= 14
    assert str(tmp_path / "monty-demo.png") in out
    assert np.array(Image.open("monty-demo.png"))[..., :3].std() > 20
    assert len(files_in(tmp_path)) == 1 and not files_in(data_directory())


def test_bench_walks(monty, meshes):
    command = "bench", "walks", meshes, "--skip", "teapot", "--episodes", 2, "--folder", "kept"
    (figures,) = monty(*command, "--leave-out", 1, "--json")
    ours, left_out = figures["ours"], figures["left_out"]
    assert (figures["objects"], ours["episodes"], ours["correct"]) == (2, 4, 4)
    assert min(ours["slowest_step_ms"], ours["learning_cpu_ms"], ours["peak_memory_mb"]) > 0
    assert (left_out["walks"], left_out["unknown"], left_out["named"]) == (2, 2, [])
    made = {path: path.stat().st_mtime_ns for path in Path("kept").rglob("*")}
    assert "mean ADD-S (mm)" in monty(*command)
    assert {path: path.stat().st_mtime_ns for path in Path("kept").rglob("*")} == made


def test_bench_scenes(monty, meshes):
    (figures,) = monty("bench", "scenes", meshes, "--count", 1, "--json")
    assert figures["with_masks"]["objects"] == figures["without_masks"]["objects"] >= 3
    assert figures["with_masks"]["found"] >= 2
    list(write_scenes(find_meshes(meshes), Path("labelled"), count=1))
    shutil.rmtree("labelled/000000/mask_visib")
    (again,) = monty("bench", "scenes", meshes, "--scenes", "labelled", "--json")
    assert again["with_masks"] is None
    assert again["without_masks"]["found"] == figures["without_masks"]["found"]
