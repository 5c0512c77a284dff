"""`monty doctor` and `monty calibrate`."""

from typer import Typer

app = Typer()
