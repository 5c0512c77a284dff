"""Identifying by touch, as a Gymnasium environment. Importing this registers it."""

from monty_ros.errors import MontyError

try:
    import gymnasium
except ImportError as error:
    raise MontyError("monty_ros.gym needs Gymnasium: pip install 'monty_ros[gym]'.") from error

from monty_ros.gym.steering import SteeredPolicy

__all__ = ["SteeredPolicy"]

MAX_TOUCHES = 40

gymnasium.register(
    "MontyRos/Identify-v0", "monty_ros.gym.identify:Identify", max_episode_steps=MAX_TOUCHES
)
