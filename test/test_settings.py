import logging
import subprocess
from pathlib import Path

import numpy as np
import pytest
from projects import blocks, write

from monty_ros import AI, EyeAgent, config
from monty_ros.components.logs import logging_to
from monty_ros.components.settings import data_directory, explain, model_file
from monty_ros.errors import MontyError
from monty_ros.nodes.graph import plan

pytestmark = pytest.mark.usefixtures("here")

NOISE = "percept_files.location_noise"
VARIABLE = "MONTY_PERCEPT_FILES_LOCATION_NOISE"
YAML = "# Café\npercept_files:\n  location_noise: 0.001\nrun:\n  job: find café\n"
DOTENV = f'# Café\n{VARIABLE}=0.001\nMONTY_RUN_JOB="find café"\n'


@pytest.mark.parametrize("value", [1, 0.5, np.float32(0.25), "1e-3"])
def test_a_setting_is_read_and_set(value):
    assert config(NOISE) == 0.002
    config(NOISE, value)
    assert config(NOISE) == float(value)
    assert type(config(NOISE)) is float


@pytest.mark.parametrize("value", ["much", True, None, float("nan"), [1.0], -1])
def test_a_value_of_the_wrong_type_changes_nothing(value):
    with pytest.raises(MontyError, match=r"must be a number|below 0"):
        config(NOISE, value)
    assert config(NOISE) == 0.002


def test_each_layer_overrides_the_last_and_says_so(monty, monkeypatch):
    def level(flags=""):
        found = monty(f"{flags} config log.level --json")["log.level"]
        return found["value"], Path(found["origin"]).name

    assert level() == ("warning", "profile production")
    monkeypatch.setenv("MONTY_ENV", "DeV")
    assert (config("monty_env"), level()) == ("dev", ("debug", "profile dev"))
    write("monty.yaml", "log:\n  level: info\n")
    assert level() == ("info", "monty.yaml:2")
    write(
        "monty.yaml",
        "log:\n  level: info\nprofiles:\n  Dev: {log.level: error}\n  lab: {run.job: x}",
    )
    assert level() == ("error", "monty.yaml:4")
    assert level("--profile LAB") == ("info", "monty.yaml:2")
    write(".env", "OTHER=1\n\nMONTY_LOG_LEVEL=Warning\n")
    assert level() == ("warning", ".env:3")
    monkeypatch.setenv("MONTY_LOG_LEVEL", "debug")
    assert level() == ("debug", "$MONTY_LOG_LEVEL")
    assert level("--set log.level=info") == ("info", "--set")
    assert "policy.use" in monty("config") and "policy.use" not in monty("config --changed")


@pytest.mark.parametrize(("name", "clean"), [("monty.yaml", YAML), (".env", DOTENV)])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "  \n").rstrip(),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace("0.001", "1e-3"),
        lambda text: text.replace("0.001", "'0.001'"),
        lambda text: text.replace("0.001", '"1E-3"  # metres'),
        lambda text: text + ("  robot:\n" if ":" in text else "MONTY_RUN_ROBOT=\n"),
        lambda text: text.replace("MONTY_", "\texport MONTY_").replace("=", "\t=\t"),
    ],
)
def test_files_as_people_save_them_read_like_clean_ones(name, clean, saved):
    write(name, saved(clean))
    assert (config(NOISE), config("run.job"), config("run.robot")) == (0.001, "find café", "")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("monty.yaml", "run:\n\tjob: x", r"yaml:2: use spaces"),
        ("monty.yaml", "run:\n  job: 'x\nlog: y", r"yaml:2: a quote is left open"),
        ("monty.yaml", "\nrun.job: café".encode("cp1252"), r"yaml:2: this is not UTF-8"),
        ("monty.yaml", "run.job: a\nrun:\n  job: b", r"yaml:3: run.job is already set, at .*:1"),
        ("monty.yaml", "run.job:x", r"yaml:1: .* a space after the colon"),
        ("monty.yaml", "\npolcy.patience.look: 3", r"yaml:2: .* mean 'policy.patience.look'"),
        ("monty.yaml", f"{NOISE}: 0,001", r"yaml:1: .* must be a number, not '0,001'"),
        ("monty.yaml", "learning.count: 2.5", r"yaml:1: .* a whole number"),
        ("monty.yaml", "paths.data: ~no_such_user", r"yaml:1: .* write ~/no_such_user"),
        ("monty.yaml", "run.mode: real", r"yaml:1: .* one of sim, hil, hardware"),
        ("monty.yaml", "run.enable: true", r"yaml:1: there is no setting 'run.enable'"),
        ("monty.yaml", "agents:\n- use: eye", r"yaml:2: name each entry"),
        ("monty.yaml", "a: &a [*a]", r"yaml:1: over .* 16 deep"),
        ("monty.yaml", "a: " + "[" * 600, r"yaml: it is nested"),
        ("monty.yaml", "#" * 300_000, r"yaml: .* at most"),
        (".env", "\nMONTY_ENV=prod", r"env:2: .* mean 'production'"),
        (".env", "A=1\nMONTY_RUN_JOB='x", r"env:2: .* close any quotes"),
        (".env", "MONTY_RUN_JOB: x", r"env:1: write NAME=value"),
        (".env", "MONTY_LOG_LEVL=info", r"env:1: .* mean MONTY_LOG_LEVEL"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_file_that_cannot_be_read_is_named_with_its_line(name, text, message):
    write(name, text)
    with pytest.raises(MontyError, match=message):
        config(NOISE)


def test_reading_settings_runs_no_code(monty):
    write("monty.yaml", "run.job: !!python/object/apply:os.mkdir [ran]")
    assert "monty.yaml:1: settings are plain values" in monty("config", 2)
    assert "Example" in monty("config --help")
    write("mine.py", "open('ran', 'w').close()")
    write("monty.yaml", "policy: mine:Mine\nproject.providers: [mine:Lab]")
    write(".env", "MONTY_RUN_JOB=$(touch ran)")
    assert "$(touch ran)" in monty("config")
    assert not Path("ran").exists()


def test_paths_start_from_the_file_that_gives_them(here, monkeypatch):
    write("monty.yaml", "models.real: a.monty\npaths.data: data\nrun.robot: rig.yaml")
    write("rig.yaml", "")
    write("deep/er/file", "")
    monkeypatch.chdir("deep/er")
    monkeypatch.delenv("MONTY_DATA_DIR")
    assert (model_file(), model_file(real=False)) == (here / "a.monty", here / "data/twin.monty")
    assert config("run.robot") == str(here / "rig.yaml")
    monkeypatch.setenv("MONTY_DATA_DIR", str(here / "a"))
    assert data_directory() == here / "a"


def test_the_profile_sets_the_log_s_level_and_folder():
    for profile in "testing", "production", "dev":
        config("monty_env", profile)
        with logging_to("monty"):
            logging.getLogger("monty_ros.x").debug("detail")
            logging.getLogger("monty_ros.x").warning("trouble")
    logs = {str(p.relative_to(data_directory())): p for p in data_directory().rglob("*.log")}
    said = {
        name: [line.split()[-1] for line in logs[name].read_text().splitlines()] for name in logs
    }
    assert said == {"logs/monty.log": ["trouble"], "logs/dev/monty.log": ["detail", "trouble"]}


def test_a_new_project_changes_only_its_memories_and_overwrites_nothing(monty, monkeypatch):
    before = {key: value for key, value, _ in explain()}
    write("robot/.gitignore", "mine")
    monty("init robot")
    assert "exists already" in monty("init robot", 2)
    monkeypatch.chdir("robot")
    assert {k for k, v, _ in explain() if before.pop(k) != v} == {"models.real", "models.twin"}
    assert not before
    subprocess.run(["git", "init", "-q"], check=True)
    names = [".env", ".monty/x", "mine", "monty.yaml", "monty.lock", "twin.monty"]
    ignored = subprocess.run(["git", "check-ignore", *names], capture_output=True, text=True)
    assert ignored.stdout.split() == names[:3]
    config("monty_env", "slow")
    assert AI().agents[1].actuator.speed == 0.3


def test_the_documented_project_builds_as_it_says():
    write("monty.yaml", blocks("configuration.md", "yaml")[0])
    (eye,) = (ai := AI()).agents
    assert [(m.num_patches, m.patch_resolution) for m in eye.modules] == [(128, 1), (32, 0.25)]
    assert (len(ai.attend().modules), ai.policy.patience["look"], eye.actuator) == (4, 3, None)
    config("monty_env", "lab")
    assert AI().agents[0].actuator.speed == 0.5


def test_one_setting_leaves_the_other_agents_and_off_leaves_one_out(monkeypatch):
    monkeypatch.setenv("MONTY_AGENTS_EYE_MODULES_VISION_NUM_PATCHES", "7")
    config("agents.ear", "off")
    assert [agent.sensor for agent in AI().agents] == ["camera", "finger"]
    assert AI().agents[0].modules[0].num_patches == EyeAgent().modules[0].num_patches == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("policy: curios", r"yaml:1: There is no policy 'curios'. Did you mean 'curious'"),
        ("agents.eye.modules.vision: sound", r"SoundSensorModule cannot read a camera"),
        ("agents.eye.modules.vision.patch_resolution: 2", r"yaml:1.*at most 1"),
        ("agents.eye.actuator.speed: 2", r"yaml:1: agents.eye.actuator: speed must be"),
        ("agents.ear: ear", r"can sense nothing"),
        ("agents.eye.sensor: camra", r"can read only 'camera'"),
        ("agents.eye: off\nrun.robot: camera", r"can sense nothing"),
        ("learning.count: 0", r"from 1 to"),
        ("run.mode: hardware\nbodies.hardware.port: missing/ttyACM0", r"Plug it in"),
    ],
)
def test_what_cannot_work_is_refused_by_run_and_by_the_graph(monty, text, message):
    write("monty.yaml", text)
    with pytest.raises(MontyError, match=message) as refusal:
        plan({})
    assert str(refusal.value) in monty("run", 2)
    assert not any(data_directory().iterdir())


@pytest.mark.parametrize("command", ["relax", "calibrate joints"])
def test_commands_that_open_the_arm_take_the_project_s_port(monty, command):
    write(".env", "MONTY_BODIES_HARDWARE_PORT=missing/mine")
    assert "missing/mine" in monty(command, 2)
    assert "missing/other" in monty(f"{command} --port missing/other", 2)


def test_the_graph_follows_the_project_and_its_arguments_come_first(here):
    write("monty.yaml", "run: {mode: hil, job: find mug}\nagents.ear: off")
    config("policy.patience.look", 2)
    graph = plan({"learning_modules": "3"})
    assert [node.name for node in graph.nodes] == ["twin", "vision", "touch", "motor", "learning"]
    given = {'job:="find mug"', "hil:=true", 'policy.patience.look:="2"', "learning.count:=3"}
    assert given <= {*graph.nodes[-1].arguments}
    assert graph.environment["MONTY_PROJECT"] == str(here)
    assert {'job:="identify"', "hil:=false"} <= {
        *plan({"mode": "sim", "job": "identify"}).nodes[-1].arguments
    }
