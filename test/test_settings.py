import numpy as np
import pytest

from monty_ros.components.settings import config, data_directory
from monty_ros.errors import MontyError

NOISE = "percept_files.location_noise"


@pytest.mark.parametrize("value", [1, 0.5, np.float32(0.25)])
def test_a_setting_is_read_and_set(value):
    assert config(NOISE) == 0.002
    config(NOISE, value)
    assert config(NOISE) == value
    assert type(config(NOISE)) is float


@pytest.mark.parametrize("value", ["0.1", True, None, float("nan"), [1.0]])
def test_a_value_of_the_wrong_type_changes_nothing(value):
    with pytest.raises(MontyError, match="float"):
        config(NOISE, value)
    assert config(NOISE) == 0.002


def test_a_misspelt_key_names_the_nearest():
    with pytest.raises(MontyError, match=NOISE):
        config("percept_file.location_nose")


def test_the_profile_comes_from_the_environment(monkeypatch):
    assert config("monty_env") == "production"
    monkeypatch.setenv("MONTY_ENV", "Dev")
    assert config("monty_env") == "dev"


def test_the_data_directory_can_be_moved(monkeypatch, tmp_path):
    monkeypatch.delenv("MONTY_DATA_DIR")
    assert data_directory().name == "monty_ros"
    monkeypatch.setenv("MONTY_DATA_DIR", str(tmp_path / "a"))
    assert data_directory() == tmp_path / "a"
    config("paths.data", tmp_path / "b")
    assert data_directory() == tmp_path / "b"
