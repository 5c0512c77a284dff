"""PPO learns to steer a finger, and meets random steering: python steer_with_sb3.py [STEPS]

It needs `pip install stable-baselines3`. docs/gymnasium.md puts the result on a robot.
"""

import sys

import gymnasium
import numpy as np
from stable_baselines3 import PPO

from monty_ros.gym import SteeredPolicy

EPISODES = 60


def load(path="steering.zip"):
    """The policy component. Load only your own files: Stable-Baselines3 unpickles them."""
    model = PPO.load(path)
    return SteeredPolicy(lambda observation: model.predict(observation)[0])


def score(env, label, steer):
    touches, right = [], 0
    for episode in range(EPISODES):
        observation, _ = env.reset(seed=1000 + episode)  # every contender meets the same objects
        touches.append(0)
        sure = too_long = False
        while not (sure or too_long):
            observation, _, sure, too_long, info = env.step(steer(observation))
            touches[-1] += 1
        right += info.get("is_success", False)
    mean, error = np.mean(touches), np.std(touches, ddof=1) / np.sqrt(EPISODES)
    print(f"{label:10} {mean:.1f} ± {error:.1f} touches, {right} of {EPISODES} right", flush=True)


if __name__ == "__main__":
    env = gymnasium.make("MontyRos/Identify-v0")
    model = PPO("MlpPolicy", env, learning_rate=1e-3, n_steps=256, gamma=0.9, seed=0)
    score(env, "random", lambda _: env.action_space.sample())
    score(env, "untrained", lambda observation: model.predict(observation)[0])
    model.learn(int(sys.argv[1]) if len(sys.argv) > 1 else 12_000).save("steering.zip")
    score(env, "trained", lambda observation: model.predict(observation)[0])
