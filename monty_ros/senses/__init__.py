"""Sensor modules, which turn readings into percepts."""
