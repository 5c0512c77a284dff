"""Drives tbp.monty 0.55.0 for peer.py. It runs in the peer's Python, which has no monty_ros.

usage: peer_script.py learn|recognize MEMORY FILE...

It prints one JSON line a file. The settings are those of the peer's own 77-object benchmark, less
its steering, which a recording cannot follow.
"""

import json
import math
import re
import resource
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from importlib import import_module, metadata
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

VERSION = "0.55.0"
LEARNING = "only_surf_agent_training_allobj_mujoco"
RECOGNITION = "randrot_noise_77obj_surf_agent_mujoco"
MEMORY_TABLES = "graph_memory", "target_to_graph_id", "graph_id_to_target"
READINGS_A_WALK = 1000  # a learning file is several episodes, end to end
LEAST_STEPS = 20  # its benchmark takes no answer until after these
DISTINCT_CURVATURES = 10  # 1/m apart, for its principal directions to count


def learn(memory: Path, files: list[Path]) -> Iterator[dict[str, Any]]:
    import torch
    from tbp.monty import geometry

    memory.mkdir(parents=True, exist_ok=True)
    context = _context()
    for path in files:
        module = _learning_module(LEARNING, "TRAIN")
        began = process_time()
        messages = _messages(path)
        for first in range(0, len(messages), READINGS_A_WALK):
            _begin_episode(module, path.stem)
            for message in messages[first : first + READINGS_A_WALK]:
                module.exploratory_step(context, [message])
            # Its supervised training is told the name and the pose, here the identity.
            module.detected_object = path.stem
            module.detected_rotation_r = geometry.Rotation.from_matrix(np.eye(3))
            for frame in "on_model", "rel_body":
                module.buffer.stats[f"detected_location_{frame}"] = np.zeros(3)
            module.update_ltm_from_stm()
            module.fixme_update_ground_truth()
        spent = process_time() - began
        torch.save(module.state_dict(), memory / f"{path.stem}.pt")
        yield {"object": path.stem, "cpu_seconds": spent}


def recognize(memory: Path, files: list[Path]) -> Iterator[dict[str, Any]]:
    import torch

    merged: dict[str, dict[str, Any]] = {table: {} for table in MEMORY_TABLES}
    for path in sorted(memory.glob("*.pt")):
        learned = torch.load(path, weights_only=False)
        for table in merged:
            merged[table] |= learned[table]
    if not any(merged.values()):
        sys.exit(f"it has learned nothing in {memory}")
    module = _learning_module(RECOGNITION, "EVAL", gsg=None, use_multithreading=False)
    module.load_state_dict(merged)
    context = _context()
    for path in files:
        yield _episode(module, context, path)


def _episode(module: Any, context: Any, path: Path) -> dict[str, Any]:
    messages = _messages(path)
    clock = [process_time()]
    _begin_episode(module, "unknown")
    for message in messages:
        module.matching_step(context, [message])
        module.add_lm_processing_to_buffer_stats(True)
        may_answer = len(clock) > LEAST_STEPS
        verdict = module.update_terminal_condition() if may_answer else module.terminal_state
        clock.append(process_time())
        if verdict:
            break
    result = {
        "object": None,
        "confidence": math.nan,
        "source": str(path),
        "steps": len(clock) - 1,
        "cpu_seconds": clock[-1] - clock[0],
    }
    if verdict != "no_match":
        leader = module.current_mlh  # where on the model the last reading was, and how it is turned
        turn = leader["rotation"].as_matrix().T
        result["object"] = leader["graph_id"]
        result["position"] = (message.location - turn @ np.asarray(leader["location"])).tolist()
        result["orientation"] = Rotation.from_matrix(turn).as_quat().tolist()
    return {"result": result, "slowest_step": np.diff(clock).max(), "peak_memory": _peak_memory()}


def _learning_module(experiment: str, mode: str, **settings: Any) -> Any:
    import hydra
    from tbp.monty.frameworks.experiments.mode import ExperimentMode

    import_module("tbp.monty.hydra")  # registers the resolvers that its configs use
    with hydra.initialize_config_module("tbp.monty.conf", version_base=None):
        whole = hydra.compose("experiment", [f"experiment={experiment}"])
    modules = whole.experiment.config.monty_config.learning_modules
    module = hydra.utils.instantiate(modules.learning_module_0, _convert_="all", **settings)
    module.set_experiment_mode(ExperimentMode[mode])
    return module


def _context() -> Any:
    from tbp.monty.context import RuntimeContext

    return RuntimeContext(np.random.RandomState(0))


def _begin_episode(module: Any, name: str) -> None:
    module.reset_stm()
    module.fixme_reset_ground_truth({"object": name, "quat_rotation": np.eye(4)[3]})


def _messages(path: Path) -> list[Any]:
    from tbp.monty.cmp import Message
    from tbp.monty.geometry import SurfacePoseVectors

    with np.load(path) as file:
        arrays = {name: values.astype(float) for name, values in file.items()}
    normal, direction, curvature = arrays["normal"], arrays["direction"], arrays["curvature"]
    axes = np.stack([normal, direction, np.cross(normal, direction)], axis=1)
    distinct = (np.ptp(curvature, axis=1) >= DISTINCT_CURVATURES).tolist()
    bends = np.copysign(np.log1p(abs(curvature)), curvature)
    hsv = arrays.get("hsv", np.zeros_like(normal))  # it cannot do without a colour
    messages = []
    for i, location in enumerate(arrays["location"]):
        pose = {"pose_vectors": SurfacePoseVectors(axes[i]), "pose_fully_defined": distinct[i]}
        features = {"hsv": hsv[i], "principal_curvatures_log": bends[i]}
        shape = pose | {"on_object": 1.0}
        messages.append(Message(location, shape, features, 1.0, True, "patch", "SM", True))
    return messages


def _peak_memory() -> int:
    """In bytes. Linux's `getrusage` would count the process that started this one too."""
    if sys.platform == "linux":
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main() -> None:
    if (installed := metadata.version("tbp-monty")) != VERSION:
        sys.exit(f"{sys.executable} has tbp.monty {installed}")
    verb, memory, *files = sys.argv[1:]
    job, reports = {"learn": learn, "recognize": recognize}[verb], sys.stdout
    with redirect_stdout(sys.stderr):  # the peer prints as it works
        for report in job(Path(memory), [Path(file) for file in files]):
            print(json.dumps(report), file=reports, flush=True)


if __name__ == "__main__":
    main()
