"""A robot that learns objects by looking, touching and listening."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monty_ros.actions import Result as Result
    from monty_ros.agents import EarAgent as EarAgent
    from monty_ros.agents import EyeAgent as EyeAgent
    from monty_ros.agents import FingerAgent as FingerAgent
    from monty_ros.agents import MotorAgent as MotorAgent
    from monty_ros.ai import AI as AI
    from monty_ros.bodies.twin.environment import Environment as Environment
    from monty_ros.components.settings import config as config
    from monty_ros.errors import MontyError as MontyError
    from monty_ros.files import recognize as recognize
    from monty_ros.insights.insights import Insights as Insights
    from monty_ros.teaching.lessons import learn as learn

# Each name is imported on first use, so that a program loads only what it needs.
_HOMES = {
    "AI": "ai",
    "EarAgent": "agents",
    "Environment": "bodies.twin.environment",
    "EyeAgent": "agents",
    "FingerAgent": "agents",
    "Insights": "insights.insights",
    "MontyError": "errors",
    "MotorAgent": "agents",
    "Result": "actions",
    "config": "components.settings",
    "learn": "teaching.lessons",
    "recognize": "files",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
