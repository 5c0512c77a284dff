"""What `monty inspect` tells of a bag."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from monty_ros.bodies.recordings.bags.bag import Bag
from monty_ros.bodies.recordings.bags.survey import Survey
from monty_ros.codecs.headers import SECOND
from monty_ros.codecs.streams import OWN_TOPICS
from monty_ros.errors import MontyError


@dataclass(frozen=True)
class TopicSummary:
    type: str
    count: int  # of the messages that were really read
    use: str | None  # what we would use it for


@dataclass(frozen=True)
class Inspection:
    topics: dict[str, TopicSummary]
    seconds: float
    partial: bool
    faults: list[str]  # why it is partial
    lacks: list[str]  # what keeps its sensors from being used


def inspect(bag: str | Path, topics: Sequence[str] = ()) -> Inspection:
    """Read a bag through. `topics` choose where several could be a sensor's."""
    opened = Bag(bag)
    survey = Survey(opened, topics)
    uses = {
        name: use for end, use in OWN_TOPICS.items() for name in opened.types if name.endswith(end)
    }
    lacks = []
    for role, candidates in survey.candidates.items():
        try:
            uses[survey.topic(role)] = role
        except MontyError as ambiguity:
            uses |= dict.fromkeys(candidates, f"{role}, if chosen")
            lacks.append(str(ambiguity).removeprefix(f"{bag}: "))
    uses.pop("", None)
    for topic, role in [*uses.items()]:
        if role in ("depth", "colour"):
            uses.setdefault(survey.info(topic), f"lens of {role}")
        elif role == "sound":
            uses[survey.audio_info()] = "format of sound"
            lacks += [f"it has no AudioInfo for {topic}."] * (not survey.audio_info())
        elif role == "touch" and not survey.candidates["transforms"]:
            lacks.append(f"it has no TF to place {topic} by.")
    ambiguous = any(use.endswith("if chosen") for use in uses.values())
    if not (ambiguous or survey.is_blind()):
        lacks += filter(None, [survey.lacks(), survey.lost_colour()])
    summaries = {
        name: TopicSummary(kind, opened.counts[name], uses.get(name))
        for name, kind in sorted(opened.types.items())
    }
    seconds, faults = (opened.end - opened.start) / SECOND, opened.faults
    return Inspection(summaries, seconds, bool(faults), faults, [*dict.fromkeys(lacks)])
