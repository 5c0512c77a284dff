"""The manual's commands and samples run, and its links lead somewhere. See CONTRIBUTING.md."""

import ast
import json
import os
import re
import shlex
import subprocess
import sys
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import yaml
from markdown_it import MarkdownIt
from typer.main import get_command

from monty_ros.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [str(path.relative_to(ROOT)) for each in ("*.md", "docs/*.md") for path in ROOT.glob(each)]
PAGES.sort()
MONTY = get_command(app)
NEEDS_A_SHELL = re.compile(r"[|&;<>$*`]")
PARSERS = {
    "py": ast.parse,
    "python": ast.parse,
    "yaml": yaml.safe_load,
    "json": lambda text: json.JSONDecoder().raw_decode(text),
}


@cache
def tokens(page):
    found = MarkdownIt().enable("table").parse((ROOT / page).read_text())
    return [each for token in found for each in (token, *(token.children or ()))]


def blocks(page, *languages):
    return [(t.info, t.content) for t in tokens(page) if t.type == "fence" and t.info in languages]


def lines_of(script):
    return [line for line in script.replace("\\\n", " ").splitlines() if line.strip()]


def commands(group, path):
    yield path, group
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, f"{path} {name}")


def resolve(line):
    """The command that a line calls. It fails if that, or any option given, does not exist."""
    command, path, words = MONTY, "monty", iter(shlex.split(line, comments=True)[1:])
    for word in words:
        options = {name: p for p in command.params for name in (*p.opts, *p.secondary_opts)}
        flag, equals, _ = word.strip("[]").partition("=")
        if word in ("|", ">", "&&", ";", "&", "...", "--help"):
            break
        if flag.startswith("--"):
            assert flag in options, f"{path} has no {flag}: {line}"
            if not (options[flag].is_flag or equals):
                next(words, None)
        elif hasattr(command, "commands"):
            assert word in command.commands, f"{path} has no command {word}: {line}"
            command, path = command.commands[word], f"{path} {word}"
    return path


def anchors(page):
    pairs = zip(tokens(page), tokens(page)[1:], strict=False)
    titles = (text.content for token, text in pairs if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    for token in tokens(page):
        if token.type in ("link_open", "image"):
            yield token.attrs.get("href") or token.attrs["src"]
        elif token.type.startswith("html"):
            yield from re.findall(r'(?:src|href)="(.*?)"', token.content)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh", "python")])
def test_the_samples_run(page, monty, monkeypatch):
    """A plain `monty` line runs in this process, which spares it loading the kernels."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("MONTY_VIEWER_PORT", "0")
    monkeypatch.syspath_prepend("")
    names = {"__name__": "__main__"}
    for language, text in blocks(page, "sh", "python"):
        if language == "python":
            exec(compile(text, page, "exec"), names)
            continue
        for line in [text] if "<<" in text else lines_of(text):
            program, *words = shlex.split(line, comments=True) or [""]
            if program == "cd":
                monkeypatch.chdir(*words)
            elif program == "monty" and not NEEDS_A_SHELL.search(" ".join(words)):
                monty(shlex.join(words))
            elif program:
                subprocess.run(["bash", "-eo", "pipefail", "-c", line], check=True)


@pytest.mark.parametrize("page", PAGES)
def test_all_that_is_not_run_parses_and_names_real_commands(page):
    for language, text in blocks(page, *PARSERS):
        PARSERS[language](text)
    quoted = [token.content for token in tokens(page) if token.type == "code_inline"]
    for _, script in blocks(page, "sh", "bash"):
        subprocess.run(["bash", "-n"], input=script, text=True, check=True)
        quoted += lines_of(script)
    targets = re.search(r"\.PHONY:(.*)", (ROOT / "Makefile").read_text())[1].split()
    for line in quoted:
        if call := re.match(r"(?:\w+=\S+ )*(?:\S*/)?(monty .*)", line):
            resolve(call[1])
        elif line.startswith("make "):
            assert line.split()[1] in targets


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    def is_broken(link):
        target = ((ROOT / page).parent / unquote(link.path)).resolve() if link.path else ROOT / page
        return not target.exists() or (link.fragment and link.fragment not in anchors(target))

    local = (link for link in map(urlsplit, links(page)) if not link.scheme)
    assert not [link.geturl() for link in local if is_broken(link)]


def test_every_page_and_command_is_listed():
    assert not {page for page in PAGES if page != "README.md"} - {*links("README.md")}
    quoted = [t.content for t in tokens("docs/command-line.md") if t.type == "code_inline"]
    called = {resolve(each) for each in quoted if each.startswith("monty ")}
    assert not {f"monty {name}" for name in MONTY.commands} - called
    assert not {*MONTY.commands["bench"].commands} - {*quoted}


@pytest.mark.parametrize("path", [*dict(commands(MONTY, "monty"))])
def test_help_has_an_example_of_its_own_command(path):
    command = dict(commands(MONTY, "monty"))[path]
    examples = re.findall(r"Example: (?:\S*/)?(monty .*?)(?:\n\n|$)", command.help or "", re.DOTALL)
    assert examples and all(resolve(example).startswith(path) for example in examples)


@pytest.mark.parametrize("line", ["monty lern x", "monty run --jobs x", "monty memory lists"])
def test_a_wrong_command_would_be_noticed(line):
    with pytest.raises(AssertionError):
        resolve(line)
