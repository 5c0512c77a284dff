"""The scenes benchmark: objects learned from their meshes alone, and found in RGB-D frames."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from monty_ros.actions import Result
from monty_ros.bodies.recordings.recording import open_recording
from monty_ros.components.cluster import spread
from monty_ros.errors import MontyError
from monty_ros.evaluation.bench import scratch
from monty_ros.evaluation.bench_episodes import loaded
from monty_ros.evaluation.scenes import write_scenes
from monty_ros.evaluation.scoring import SceneScore, read_scene_truth, score_scenes
from monty_ros.files import recognize_recording
from monty_ros.progress import Progress, quietly
from monty_ros.teaching.lessons import learn


@dataclass(frozen=True)
class Scenes:
    objects_in_memory: int
    scenes: int
    with_masks: SceneScore | None  # if every scene has them
    without_masks: SceneScore


def bench_scenes(
    meshes: Mapping[str, Path],
    seed: int = 0,
    count: int = 10,
    labelled: Path | None = None,
    progress: Progress = quietly,
) -> Scenes:
    """On `count` rendered scenes, or else on the `labelled` folder's BOP scenes."""
    with scratch() as work:
        if labelled is None:
            scenes = list(progress(write_scenes(meshes, work, count, seed), "Rendering", count))
        else:
            scenes = find_scenes(labelled, meshes)
        memory = work / "all.monty"
        for name, path in progress(meshes.items(), "Learning"):
            learn(path, memory, name)

        def score(masks: bool) -> SceneScore:
            met = spread(partial(_recognize, memory, masks), [s.absolute() for s in scenes])
            results = chain.from_iterable(progress(met, "Recognising", len(scenes)))
            return score_scenes([*results], scenes, meshes)

        masked = all((scene / "mask_visib").is_dir() for scene in scenes)
        return Scenes(len(meshes), len(scenes), score(True) if masked else None, score(False))


def _recognize(memory: Path, masks: bool, scene: Path) -> list[Result]:
    return [*recognize_recording(loaded(memory), open_recording(scene, masks))]


def find_scenes(folder: Path, meshes: Mapping[str, Path]) -> list[Path]:
    labels = [*folder.glob("scene_gt.json"), *sorted(folder.glob("*/scene_gt.json"))]
    if not (scenes := [path.parent for path in labels]):
        raise MontyError(f"{folder}: it holds no BOP scene that has a scene_gt.json.")
    names = {name for scene in scenes for _, name, _ in read_scene_truth(scene)}
    if missing := names - meshes.keys():
        raise MontyError(f"The scenes show {min(missing)!r}. Give a MESH_FOLDER that has its mesh.")
    return scenes
