"""Goals and their outcomes, joints, trajectories and taxels."""

import math
from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np

from monty_ros.actions import Move
from monty_ros.codecs.clouds import Columns, columns_of, decode_cloud, encode_cloud, encode_record
from monty_ros.codecs.headers import SECOND, Fields, Header, Message, decode_time, encode_time
from monty_ros.cortex.goals import Goal, Sense
from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.motor.system import Outcome
from monty_ros.readings import TouchReading

MAX_GOALS = 5000
MAX_TAXELS = 100_000
SENSES = get_args(Sense)
STATUSES = "reached", "touched", "missed", "blocked"
GOAL = np.dtype(
    [("location", "f8", 3), ("direction", "f8", 3), ("distance", "f8"), ("sense", "u1")]
)


class Request(NamedTuple):
    """Goals in order of preference. They are for one motor node, until it next stops."""

    session: int
    number: int
    goals: Sequence[Goal]


class MotorState(NamedTuple):
    session: int  # 0 while it may not move
    busy: bool
    look: float  # the stamp after which it last wanted a frame
    base: Array
    centre: Array
    answered: int = 0  # the number of the last request that has ended
    outcome: Outcome | None = None  # of that request
    frontiers: Sequence[Goal] = ()


def encode_request(request: Request) -> Fields:
    goals = _table(request.goals[:MAX_GOALS])
    labels = {"session": request.session, "request": request.number}
    return encode_cloud(
        columns_of(goals) | {name: np.full(len(goals), n, "u4") for name, n in labels.items()}
    )


def decode_request(message: Message) -> Request:
    columns = decode_cloud(message)
    if not (goals := _goals(columns)):
        raise MontyError("a request needs a goal.")
    session, number = (int(columns.shaped(name, len(goals))[0]) for name in ("session", "request"))
    return Request(session, number, goals)


def encode_state(state: MotorState) -> Fields:
    ended = [state.outcome] if state.outcome else []
    return encode_record(
        dict(zip(state._fields[:6], state[:6], strict=True))  # type: ignore[arg-type]
        | columns_of(_table([outcome.goal for outcome in ended]), "goal_")
        | {"status": [STATUSES.index(outcome.status) for outcome in ended]}
        | {"contact": [o.contact for o in ended if o.contact is not None]}
        | {"swept": [o.swept for o in ended if o.swept is not None]}
        | columns_of(_table(state.frontiers[:MAX_GOALS]), "frontier_")
    )


def decode_state(message: Message) -> MotorState:
    columns, outcome = decode_cloud(message), None
    for goal in _goals(columns, "goal_"):
        contact = columns.shaped("contact", 3) if columns["contact"].size else None
        swept = columns.shaped("swept", 2, 3) if columns["swept"].size else None
        status = STATUSES[int(columns.number("status"))]
        outcome = Outcome(goal, status, contact=contact, swept=swept)  # type: ignore[arg-type]
    return MotorState(
        int(columns.number("session")),
        bool(columns.number("busy")),
        columns.number("look"),
        columns.shaped("base", 4, 4),
        columns.shaped("centre", 3),
        int(columns.number("answered")),
        outcome,
        _goals(columns, "frontier_"),
    )


def decode_joints(names: Sequence[str], positions: Sequence[float]) -> dict[str, float]:
    """By name, since drivers order joints as they please. Those with no position are left out."""
    if len(names) != len(positions):
        raise MontyError(f"{len(names)} joints are named, but {len(positions)} have positions.")
    return {n: float(p) for n, p in zip(names, positions, strict=True) if math.isfinite(p)}


def encode_joints(positions: dict[str, float]) -> Fields:
    return {"name": list(positions), "position": list(positions.values())}


def encode_move(move: Move) -> Fields:
    """Its stamp is zero, for "start now": a controller drops a trajectory that ends in the past."""
    point = {
        "positions": list(move.positions.values()),
        "time_from_start": encode_time(max(round(move.seconds * SECOND), 1)),
    }
    return {"joint_names": list(move.positions), "points": [point]}


def decode_trajectory(message: Message, now: int) -> list[tuple[int, dict[str, float]]]:
    """When to be where. It refuses what ros2_control's controller refuses."""
    start = Header.of(message).stamp or now
    points = [
        (start + decode_time(p.time_from_start), decode_joints(message.joint_names, p.positions))
        for p in message.points
    ]
    stamps = [stamp for stamp, _ in points]
    if not points or stamps[-1] <= now or stamps != sorted(set(stamps)):
        raise MontyError("a trajectory needs points at rising times, and must end in the future.")
    return points


def encode_taxels(reading: TouchReading) -> Fields:
    count = len(reading.forces)
    return encode_cloud(
        {
            "location": reading.positions,
            "normal": reading.normals.astype("f4"),
            "force": reading.forces.astype("f4"),
            "noise": np.full(count, reading.noise, "f4"),
        }
        | ({} if reading.blur is None else {"blur": np.full(count, reading.blur, "f4")})
    )


def decode_taxels(message: Message, pose: Array, frame_id: str) -> TouchReading:
    columns = decode_cloud(message)
    positions = columns.shaped("location", -1, 3)
    count, forces = len(positions), columns["force"].astype(float).ravel()
    noise = columns.shaped("noise", count).max(initial=0)
    if not (0 < count <= MAX_TAXELS and len(forces) == count and noise > 0):
        raise MontyError(f"a finger has 1 to {MAX_TAXELS} taxels, each with a force and a noise.")
    return TouchReading(
        stamp=Header.of(message).stamp / SECOND,
        pose=pose,
        frame_id=frame_id,
        positions=positions,
        normals=columns.shaped("normal", count, 3),
        forces=forces,
        noise=noise,
        blur=columns.shaped("blur", count)[0] if "blur" in columns else None,
    )


def _table(goals: Sequence[Goal]) -> Array:
    return np.array(
        [(g.location, g.direction, g.distance, SENSES.index(g.sense)) for g in goals], GOAL
    )


def _goals(columns: Columns, prefix: str = "") -> list[Goal]:
    rows = columns.records(GOAL, prefix)
    if len(rows) > MAX_GOALS or (rows["sense"] >= len(SENSES)).any():
        raise MontyError(
            f"there may be {MAX_GOALS} goals, with senses from 0 to {len(SENSES) - 1}."
        )
    return [Goal(SENSES[sense], at, way, float(far)) for at, way, far, sense in rows.tolist()]
