import os
from pathlib import Path

import pytest
from browser import browser, page  # noqa: F401
from projects import here, monty  # noqa: F401

from monty_ros.components import settings


@pytest.fixture(scope="session")
def data():
    """The public test data, which lies beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"the test data is not at {folder}")
    return folder


@pytest.fixture(autouse=True)
def own_settings(tmp_path_factory, monkeypatch):
    """Each test, and any process that it starts, has default settings and an empty data folder."""
    monkeypatch.setenv("MONTY_DATA_DIR", str(tmp_path_factory.mktemp("data")))
    monkeypatch.delenv("MONTY_ENV", raising=False)
    monkeypatch.setattr(settings, "_changed", {})
