"""`monty bench teach` and `monty bench ppf`."""

from typer import Typer

app = Typer()
