"""`monty inspect` and `monty evaluate`."""

from typer import Typer

app = Typer()
