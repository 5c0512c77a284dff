PYTHON ?= python3
BIN := .venv/bin
# Two workers. A file stays on one, so what its tests share is built once.
PYTEST := $(BIN)/pytest --numprocesses=2 --dist=loadfile
GRAPH_TESTS := $(wildcard test/test_ros_graph*.py)

# "yes" where rclpy's wheels exist, and no ROS installation is sourced.
WHEELS ?= $(shell test "$$(uname -sm)" = "Linux x86_64" -a -z "$$ROS_DISTRO" && \
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info >= (3, 14))' && echo yes)

.PHONY: setup demo ros system firmware flash test lint

setup: .venv/.installed
	$(BIN)/monty compile

demo: setup
	$(BIN)/monty demo

ros: setup .venv-ros/.installed

system:
	tools/system-packages.sh

firmware flash:
	$(MAKE) -C firmware $@

ifeq ($(WHEELS),yes)
test: system ros
	$(PYTEST) $(addprefix --ignore=,$(GRAPH_TESTS))
	@# A graph's nodes mostly wait for each other, so two graphs can share two cores.
	MONTY_NEED_ROS=1 .venv-ros/bin/python -m pytest --numprocesses=2 --dist=worksteal $(GRAPH_TESTS)
else
test: system setup
	$(PYTEST)
endif

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: setup.py | $(BIN)/pip
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@

.venv-ros/.installed: tools/ros-env.sh tools/ros-wheels.txt | .venv/.installed
	tools/ros-env.sh $(BIN)/python .venv-ros
	.venv-ros/bin/python -m pip install --quiet --no-deps --editable .
	touch $@
