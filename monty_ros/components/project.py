"""Making a project: what `monty init` does."""

from pathlib import Path

from monty_ros.components.resources import CONFIG
from monty_ros.components.settings import PROJECT_FILE
from monty_ros.errors import MontyError

ENV_EXAMPLE = """\
# Copy this to .env, for what holds only on this machine. `monty config` lists the keys.
# MONTY_ENV=dev
# MONTY_BODIES_HARDWARE_PORT=/dev/ttyACM0
"""
IGNORED = ".env", ".monty/", "__pycache__/", "*.monty-*"


def init(folder: str | Path = ".") -> Path:
    """It writes over nothing, and only adds to a .gitignore. Returns the new monty.yaml."""
    folder = Path(folder).expanduser()
    if (file := folder / PROJECT_FILE).exists():
        raise MontyError(f"{file} exists already. Edit it, or name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".gitignore").open("a+b") as ignore:
        ignore.seek(0)
        text = ignore.read()
        new = b"".join(
            f"{line}\n".encode() for line in IGNORED if line.encode() not in text.split()
        )
        ignore.write(b"\n" + new if new and text and not text.endswith(b"\n") else new)
    if not (example := folder / ".env.example").exists():
        example.write_text(ENV_EXAMPLE)
    file.write_bytes((CONFIG / "project" / PROJECT_FILE).read_bytes())
    return file
