from itertools import chain
from pathlib import Path

from setuptools import find_packages, setup

NAME = "monty_ros"
DEVICES = {"microphone": ["sounddevice>=0.4.6"], "realsense": ["pyrealsense2>=2.55"]}
EXTRAS = {
    **DEVICES,
    "cluster": ["dask[distributed]>=2024.1"],
    "gym": ["gymnasium>=1"],
    "tune": ["optuna>=3.6"],
    "view": ["viser>=1.1,<2"],
}
TEST = [
    "dynamixel-sdk>=3.7",
    "ftservo-python-sdk>=2",
    "playwright>=1.45",
    "psutil>=6",
    "pytest>=7.4",
    "pytest-xdist>=3.5",
    "setuptools>=70.1",  # so that a plug-in's wheel is built with no network
    *chain(*EXTRAS.values()),
]
FIRMWARE = ["share/firmware/*.[ch]", "share/firmware/Makefile"]
PAGES = ["insights/pages/*", "registry/*.html"]
LINT = ["import-linter>=2.18", "mypy>=1.11", "ruff>=0.6", "types-PyYAML"]

# Ours are found just as a plug-in's are: by role and API version, and then by name.
COMPONENTS = {
    "agent.v1": {
        "eye": "agents:EyeAgent",
        "finger": "agents:FingerAgent",
        "ear": "agents:EarAgent",
    },
    "sensor_module.v1": {
        "vision": "senses.vision:VisionSensorModule",
        "touch": "senses.touch:TouchSensorModule",
        "sound": "senses.sound:SoundSensorModule",
    },
    "learning_module.v1": {"evidence": "cortex.voting:learning_modules"},
    "policy.v1": {"curious": "cortex.policy:Policy"},
    "memory.v1": {"models": "cortex.memory:Memory"},
    "body.v1": {
        "twin": "bodies.modes:Twin",
        "hil": "bodies.modes:InTheLoop",
        "hardware": "bodies.modes:RealRobot",
    },
    "arm.v1": {"serial": "bodies.hardware.drivers:serial_arm"},
    "data_source.v1": {
        "bop": "bodies.recordings.sources:Scenes",
        "bag": "bodies.recordings.sources:Bags",
    },
}

# ROS tools look for these under share/. The code itself reads the copies inside the package.
shared = [path for folder in ("config", "launch", "urdf") for path in Path(folder).rglob("*.*")]

setup(
    name=NAME,
    version="0.1.0",
    description="A robot that learns objects by looking, touching and listening",
    maintainer="monty_ros maintainers",
    maintainer_email="maintainers@example.org",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["share/config/**/*.*", "share/urdf/**/*.*", *FIRMWARE, *PAGES]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *((f"share/{NAME}/{path.parent}", [str(path)]) for path in sorted(shared)),
    ],
    install_requires=[
        "jinja2>=3.1",
        "loky>=3.4",
        "lz4>=4",
        "matplotlib>=3.8",
        "mcap>=1.2",
        "numba>=0.59",
        "numpy>=1.26",
        "opencv-python-headless>=4.8",
        "packaging>=22",
        "pillow>=10.2",
        "pip>=23.1",
        "platformdirs>=4",
        "pybullet>=3.2.7",
        "pyserial>=3.5",
        "python-dotenv>=1",
        "PyYAML>=6",
        "rich>=13",
        "rosbags>=0.10",
        "scipy>=1.11",
        "soundfile>=0.12",
        "transforms3d>=0.4.2",
        "trimesh>=4.8.3",
        "typer>=0.16",
        "zstandard>=0.22",
    ],
    extras_require={**EXTRAS, "test": TEST, "dev": TEST + LINT},
    entry_points={
        "console_scripts": [
            "monty = monty_ros.cli.main:main",
            "monty_node = monty_ros.nodes.__main__:main",
        ],
        **{
            f"{NAME}.{group}": [f"{name} = {NAME}.{target}" for name, target in each.items()]
            for group, each in COMPONENTS.items()
        },
    },
    zip_safe=False,
)
