"""`monty inspect`, `monty evaluate` and `monty replay`."""

from typing import Annotated

from typer import Option, Typer

app = Typer()

Topics = Annotated[
    list[str] | None,
    Option("--topic", metavar="NAME", help="A bag's topic to use, where several could be. Repeat."),
]
