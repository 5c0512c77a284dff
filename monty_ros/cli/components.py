"""`monty components`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from monty_ros.cli.options import Json, pairs
from monty_ros.cli.output import note, say, say_json, say_table, working
from monty_ros.errors import MontyError

if TYPE_CHECKING:
    from monty_ros.registry.installing import Download

app = Typer(
    help="Find, check, install and publish components.\n\nExample: monty components list",
    no_args_is_help=True,
)

Index = Annotated[
    str | None,
    Option(metavar="PLACE", help="A folder, a URL or git+URL. By default, registry.index."),
]


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the components that can be used here.

    Example: monty components list --json
    """
    from monty_ros.components.catalogue import installed

    found = sorted(installed(), key=lambda each: (each.role, each.name))
    if as_json:
        return say_json([each._asdict() for each in found])
    rows = [(c.name, c.role, f"{c.package} {c.version}", c.target, c.api) for c in found]
    say_table(("Name", "Role", "Package", "Import path", "API"), rows, left=4)
    for misfit in filter(None, (each.misfit for each in found)):
        note(misfit)


@app.command()
def search(
    words: Annotated[list[str] | None, Argument(metavar="[WORD]...")] = None,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Search the index, and what is built in, by name, role, object or summary.

    Example: monty components search policy
    """
    from monty_ros.registry import index as api

    found = api.search(words or (), index)
    if as_json:
        return say_json([entry.as_json() | {"kind": entry.kind} for entry in found])
    rows = [(e.name, e.version, e.kind, (*e.contents[:6],), e.misfit or e.summary) for e in found]
    if rows:
        return say_table(("Name", "Version", "Kind", "Has", "Summary"), rows, left=5)
    say("Nothing has all of those words.")


@app.command()
def install(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[NAME]...", help="Or NAME==VERSION, or NAME@TAG. None: monty.lock's."),
    ] = None,
    index: Index = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Install packages or memories into the project, and pin them in monty.lock.

    Example: monty components install monty-tabletop --index ../index
    """
    from monty_ros.registry import installing

    def approve(downloads: list["Download"]) -> bool:
        for what, source, sha256 in downloads:
            note(f"It will install {what}")
            note(f"  from {source}")
            note(f"  sha256 {sha256}")
        if yes:
            return True
        note("A package's code runs with your rights when it is used. Go on? [y/N]")
        if not (answer := sys.stdin.readline()):
            raise MontyError("Nobody answered, so nothing was installed. Add --yes.")
        return answer.strip().lower() in ("y", "yes")

    if not (done := installing.install(names or (), index, approve)):
        say("There is nothing to install.")
    for entry, path in done.items():
        say(f"Installed {entry} in {path}: {', '.join(entry.contents)}.")


@app.command()
def uninstall(names: Annotated[list[str], Argument(metavar="NAME...")]) -> None:
    """Take packages or memories out of the project.

    Example: monty components uninstall monty-tabletop
    """
    from monty_ros.registry import installing

    for path in installing.uninstall(names):
        note(f"{path} is kept, as it has changed since it was installed.")
    say(f"Uninstalled {', '.join(names)}.")


@app.command()
def status(index: Index = None, as_json: Json = False) -> None:
    """Compare monty.lock with what is installed. Exit with 1 if a package cannot be relied on.

    Example: monty components status
    """
    from monty_ros.registry import pins

    found = pins.status(index)
    if as_json:
        say_json([each._asdict() for each in found])
    elif found:
        rows = [(*each[:4], (*each.used_at,), each.latest) for each in found]
        say_table(("Name", "Version", "Kind", "State", "Used at", "Latest"), rows, left=6)
    else:
        say("This project has installed nothing.")
    if any(s.state != "ok" and (s.kind, s.state) != ("memory", "changed") for s in found):
        note("`monty components install` restores what is pinned. A misfit needs another version.")
        raise Exit(1)


@app.command()
def check(
    target: Annotated[
        str | None,
        Argument(help="A name, module:Class, or a package's folder or wheel. None: the project."),
    ] = None,
    role: Annotated[str | None, Option(help="Of a module:Class, such as policy.")] = None,
    with_: Annotated[
        list[str] | None, Option("--with", metavar="NAME=VALUE", help="A setting of its. Repeat.")
    ] = None,
    sample: Annotated[
        Path | None, Option(metavar="PATH", help="A data source's recording, or an arm's port.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Put components through the checks of their roles.

    Example: monty components check curious
    """
    from monty_ros.registry.checking import check_any

    with working():
        found = check_any(target, role, sample, pairs(with_, "--with"))
    if as_json:
        return say_json([each._asdict() for each in found])
    for each in found:
        say(f"The {each.role} {each.name} passes. {each.untried}".strip())
    if not found:
        say("The settings are sound, and choose only what is built in.")


@app.command()
def publish(
    source: Annotated[str, Argument(help="A package's folder or wheel, or FILE.monty@TAG.")],
    index: Index = None,
    name: Annotated[str | None, Option(help="A memory's. By default, its file's stem.")] = None,
    summary: Annotated[str | None, Option(metavar="TEXT", help="One line about it.")] = None,
) -> None:
    """Check a package, or take a tagged memory, and add it to an index and its web page.

    Example: monty components publish examples/plugin --index ../index
    """
    from monty_ros.registry import publishing

    with working():
        say(f"Published {publishing.publish(source, index, name, summary, note)}.")


@app.command()
def page(out: Annotated[Path, Argument(metavar="FILE.html")], index: Index = None) -> None:
    """Write an index as one web page, with search.

    Example: monty components page components.html
    """
    from monty_ros.insights import html
    from monty_ros.registry import publishing
    from monty_ros.registry.index import opened

    html.check_page(out)
    with opened(index) as found:
        html.write(out, publishing.page(found.entries))
    say(f"The page is {out.absolute()}")
