"""What `monty tune` can measure. A score is the share of right answers less that of wrong ones."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from monty_ros.components.values import nearest
from monty_ros.errors import MontyError
from monty_ros.evaluation.tuning import SCORE, Figures
from monty_ros.progress import quietly

BENCHMARKS = "walks", "scenes", "eye", "finger"


def on_recordings(
    inputs: Sequence[Path], model: Path, truth: Path | None, masks: bool, topics: Sequence[str]
) -> Figures:
    from monty_ros.evaluation.evaluate import evaluate

    summary = evaluate(inputs, model, truth, masks, topics).summary
    if not summary.objects:
        raise MontyError("No object of the memory is labelled in these inputs. Give --truth.")
    right = summary.found - summary.false_names - summary.misplaced
    return {SCORE: right / summary.objects, **asdict(summary)}


def on_benchmark(
    name: str, meshes: Mapping[str, Path], seed: int, episodes: int, folder: Path
) -> Figures:
    """`folder` keeps the walks from one trial to the next."""
    if name == "walks":
        from monty_ros.evaluation.bench_walks import bench_walks

        figures = asdict(bench_walks(meshes, seed, episodes, folder=folder).ours)
    elif name == "scenes":
        from monty_ros.evaluation.bench_scenes import bench_scenes

        score = bench_scenes(meshes, seed, episodes).without_masks
        wrong = score.found / score.precision - score.found if score.precision else 0
        return {SCORE: (score.found - wrong) / max(score.objects, 1), **asdict(score)}
    elif name in BENCHMARKS:
        from monty_ros.evaluation.twin_bench import Contender, Trial

        contender = Contender("look" if name == "eye" else "touch")
        figures = asdict(Trial(meshes, seed, episodes, quietly).meet(contender))
    else:
        raise MontyError(f"There is no benchmark {name!r} to tune on. {nearest(name, BENCHMARKS)}")
    return {SCORE: (figures["correct"] - figures["wrong"]) / figures["episodes"], **figures}
