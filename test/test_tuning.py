"""`monty tune`, and the same answers from this process, local workers and a Dask cluster."""

import math
import os
import signal
import subprocess
import sys
from dataclasses import asdict

import pytest
from distributed import LocalCluster
from projects import write

from monty_ros import config, learn
from monty_ros.components.cluster import spread
from monty_ros.components.settings import overridden
from monty_ros.errors import MontyError
from monty_ros.evaluation.bench import find_meshes
from monty_ros.evaluation.bench_walks import bench_walks
from monty_ros.evaluation.evaluate import evaluate
from monty_ros.evaluation.scenes import write_scenes
from monty_ros.evaluation.tuning import Range, parse_span, tune

NOISE, LOOKS = "percept_files.hsv_noise", "policy.patience.look"
NAMES = "banana", "mug"
SPACE = {NOISE: Range(0.001, 10, log=True), LOOKS: Range(1, 9)}


def hill():
    """It peaks at a noise of 1, and is cheapest where it is worst."""
    if config(LOOKS) == 9:
        raise MontyError("Too many.")
    return {"score": -abs(math.log10(config(NOISE))), "cost": config(NOISE)}


def untimed(figures):
    return {k: v for k, v in asdict(figures).items() if not k.endswith(("_ms", "_mb"))}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as started:
        yield started


@pytest.fixture(scope="module")
def meshes():
    return find_meshes(only=NAMES)


@pytest.fixture(scope="module")
def scenes(meshes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    for name, path in meshes.items():
        learn(path, folder / "a.monty", name)
    return [*write_scenes(meshes, folder, 2, seed=1)], folder / "a.monty"


@pytest.fixture(autouse=True)
def alone(here):
    config("cluster.workers", 1)


def on(cluster):
    return overridden({"cluster.address": cluster.scheduler_address})


def test_a_search_climbs_changes_no_setting_and_goes_on_past_refusals():
    found = tune(hill, SPACE, trials=24)
    assert found.baseline.figures["score"] == -1 and found.best.figures["score"] > -0.25
    assert {t.refused for t in found.trials if t.settings[LOOKS] == 9} == {"Too many."}
    assert (config(NOISE), config(LOOKS)) == (0.1, 6)


def test_cheapness_is_never_bought_with_the_score():
    found = tune(hill, SPACE, 12, "cost", maximize=False)
    assert min(t.figures.get("cost", 1) for t in found.trials) < 0.1
    assert found.best is found.baseline


@pytest.mark.parametrize(
    ("key", "span", "message"),
    [
        ("policy.patience.lok", "1..3", "Did you mean 'policy.patience.look'"),
        (LOOKS, "0.5..3", "a whole number"),
        (LOOKS, "3..1", "LOW must be below HIGH"),
        (LOOKS, "a..b", "a range is LOW..HIGH"),
        (LOOKS, "3", "two choices"),
        (NOISE, "0..1:log", "above 0"),
        ("policy", "curious,keen", "no policy 'keen'"),
        ("agents.eye.modules.vision.patch_resolution", "0.5..2", "at most 1"),
        ("cluster.workers", "1..4", "cannot be tuned"),
    ],
)
def test_a_slip_is_refused_before_anything_is_measured(key, span, message):
    with pytest.raises(MontyError, match=message):
        tune(pytest.fail, {key: parse_span(key, span)})


def test_tune_repairs_a_setting_on_recordings(monty, scenes):
    key = "agents.eye.modules.vision.patch_resolution"
    write("monty.yaml", f"{key}: 0.02")
    line = f"tune {scenes[0][0]} --model {scenes[1]} --vary {key}=0.01,1 --trials 4 --workers 1"
    write("monty.yaml", monty(line).split("For monty.yaml:")[1])
    assert config(key) == 1


def test_tune_on_a_benchmark_confirms_on_another_seed(monty, cluster):
    key = "percept_files.location_noise"
    found = monty(
        f"tune --bench walks --only mug --set {key}=0.01 --vary {key}=0.002,0.003 --trials 1 "
        f"--minimize mean_steps --cluster {cluster.scheduler_address} --json"
    )
    assert found["best"]["figures"]["score"] == 1
    for was, now in (
        (found["baseline"]["figures"], found["best"]["figures"]),
        found["held_out"].values(),
    ):
        assert now["mean_steps"] < was["mean_steps"]
    assert found["held_out"]["best"]["mean_adds_mm"] != found["best"]["figures"]["mean_adds_mm"]


def test_a_search_and_an_evaluation_are_the_same_on_a_cluster(cluster, scenes):
    config("agents.eye.modules.vision.patch_resolution", 0.5)  # which the workers must be told
    search, summary = tune(hill, SPACE, trials=12), evaluate(*scenes).summary
    assert summary.found
    with on(cluster):
        assert tune(hill, SPACE, trials=12) == search
        assert untimed(evaluate(*scenes).summary) == untimed(summary)


def test_a_benchmark_on_two_workers_matches_the_local_run_though_one_is_killed(
    cluster, meshes, here
):
    killed = []

    def kill_one_at_work(items, label, total=None):
        for item in items:
            if label == "Recognising" and not killed:
                workers = cluster.scheduler.workers.values()
                busiest = max(workers, key=lambda worker: len(worker.processing))
                killed.append((busiest.pid, len(busiest.processing)))
                os.kill(busiest.pid, signal.SIGKILL)
            yield item

    with overridden({"cluster.workers": 2}):
        local = bench_walks(meshes, episodes=8, folder=here).ours
    with on(cluster):
        there = bench_walks(meshes, episodes=8, folder=here, progress=kill_one_at_work).ours
    assert killed[0][1] > 0
    assert untimed(there) == pytest.approx(untimed(local)) and local.correct > 12


def test_local_workers_do_not_run_the_user_s_script_again():
    write(
        "script.py",
        "from monty_ros import config\n"
        "from monty_ros.components.cluster import spread\n"
        "print('once')\n"
        "config('cluster.workers', 2)\n"
        f"config('{LOOKS}', 3)\n"
        f"print(*spread(lambda n: n * config('{LOOKS}'), [1, 2]))\n",
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("once\n3 6\n", "")


def test_an_address_that_is_none_is_refused():
    config("cluster.address", "carrier-pigeon://x")
    with pytest.raises(MontyError, match="No Dask scheduler"):
        list(spread(abs, [1]))
