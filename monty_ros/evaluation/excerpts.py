"""Some of a BOP scene's frames, as a scene of their own."""

import json
import shutil
from collections.abc import Collection
from pathlib import Path


def cut_scene(scene: Path, numbers: Collection[int], folder: Path) -> Path:
    """Copy the images and labels of these image ids into a new folder, and return it."""
    for image in scene.glob("*/[0-9]*"):
        if int(image.stem.partition("_")[0]) in numbers:
            (folder / image.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(image, folder / image.relative_to(scene))
    for name in "scene_camera.json", "scene_gt.json", "scene_gt_info.json":
        if (scene / name).exists():
            labels = json.loads((scene / name).read_bytes())
            kept = {number: label for number, label in labels.items() if int(number) in numbers}
            (folder / name).write_text(json.dumps(kept))
    return folder
