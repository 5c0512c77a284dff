"""A project in an empty folder, and `monty` run in it."""

import json
import os
import re
import shlex
import sys
from importlib import metadata
from pathlib import Path

import pytest
from packaging.version import Version

from monty_ros.components import catalogue, container
from monty_ros.components.threads import THREADS

ROOT = Path(__file__).parents[1]


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The working folder. What is imported from it is forgotten, and pip reaches no network."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_NO_BUILD_ISOLATION", "0")  # which is how pip spells "do without"
    yield tmp_path
    for name, module in [*sys.modules.items()]:
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
    container._booted.cache_clear()
    catalogue.refresh()


@pytest.fixture
def monty(here, capfd, monkeypatch):
    """Runs a command line in this process. Returns its output, or else its error."""
    from monty_ros.cli import main as cli

    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    for name in THREADS:
        monkeypatch.setenv(name, "1")

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["monty", *shlex.split(line)])
        monkeypatch.setattr("monty_ros.components.settings._changed", {})
        with pytest.raises(SystemExit) as end:
            cli.main()
        monkeypatch.setattr("monty_ros.components.settings._changed", {})
        out, run.said = capfd.readouterr()
        assert end.value.code == status, run.said
        return run.said if status == 2 else json.loads(out) if "--json" in line else out

    return run


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def follow_the_docs(monty, monkeypatch):
    """Write, check, publish, install and choose the plug-in, from components.md alone."""
    eye, policy = blocks("components.md", "py")[:2]
    assert max(eye.count("\n"), policy.count("\n")) < 40
    write("plugin/tabletop_eye.py", eye)
    write("plugin/tabletop_policy.py", policy)
    write("plugin/pyproject.toml", blocks("components.md", "toml")[0])
    # With no network pip cannot fetch a newer setuptools than the one that a venv begins with.
    builder = max(metadata.distributions(name="setuptools"), key=lambda d: Version(d.version))
    for line in blocks("components.md", "bash")[0].splitlines():
        program, rest = line.split(" ", 1)
        with monkeypatch.context() as patch:
            patch.setenv("PYTHONPATH", str(builder.locate_file("")), prepend=os.pathsep)
            monkeypatch.chdir(rest) if program == "cd" else monty(rest)
    write("monty.yaml", blocks("components.md", "yaml")[0])
