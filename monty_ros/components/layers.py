"""Reading one layer of settings from YAML or .env. It runs no code, and keeps each line number."""

import io
import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from monty_ros.components.values import Setting
from monty_ros.errors import MontyError

Layer = dict[str, Setting]

MAX_BYTES = 200_000
MAX_VALUES = 10_000  # of a file, with each alias counted at its full size
MAX_DEPTH = 16
PLAIN = {
    f"tag:yaml.org,2002:{tag}"
    for tag in ["str", "int", "float", "bool", "timestamp", "map", "seq", "null"]
}


def read_yaml(path: Path) -> Layer:
    """By dotted key, as text. A key with no value is left out."""
    text, layer, counter = _text(path), Layer(), count()

    def where(node: yaml.Node) -> str:
        return f"{path}:{node.start_mark.line + 1}"

    def check(node: yaml.Node, depth: int) -> None:
        if depth > MAX_DEPTH or next(counter) > MAX_VALUES:
            raise MontyError(f"{where(node)}: over {MAX_VALUES} values, or {MAX_DEPTH} deep.")
        if node.tag not in PLAIN:
            raise MontyError(f"{where(node)}: settings are plain values, with no !tag or << merge.")

    def value_of(node: yaml.Node, depth: int) -> Any:
        check(node, depth)
        if isinstance(node, yaml.MappingNode):
            raise MontyError(f"{where(node)}: name each entry, with no dash before it.")
        if isinstance(node, yaml.SequenceNode):
            return [value_of(item, depth + 1) for item in node.value]
        return node.value

    def walk(node: yaml.Node, prefix: str, depth: int) -> Iterator[tuple[str, Setting]]:
        check(node, depth)
        for name, inner in node.value:
            key = f"{prefix}{value_of(name, depth)}"
            if isinstance(inner, yaml.MappingNode):
                yield from walk(inner, f"{key}.", depth + 1)
            elif not inner.tag.endswith(":null"):
                yield key, Setting(value_of(inner, depth), where(name), path.parent)

    if (root := _compose(path, text)) is None or root.tag.endswith(":null"):
        return layer
    if not isinstance(root, yaml.MappingNode):
        raise MontyError(f"{where(root)}: write `name: value`, with a space after the colon.")
    for key, setting in walk(root, "", 0):
        if (first := layer.setdefault(key, setting)) is not setting:
            raise setting.error(f"{key} is already set, at {first.origin}.")
    return layer


def read_dotenv(path: Path) -> Layer:
    """By variable, for those that begin with MONTY_. Other programs may use the other lines."""
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    layer, kept = Layer(), ""
    for key, value, (text, line), error in parse_stream(io.StringIO(_text(path), newline=None)):
        line += text[: len(text) - len(text.lstrip())].count("\n")
        if (key or text).strip().upper().removeprefix("EXPORT ").startswith("MONTY_"):
            if error or value is None:
                raise MontyError(f"{path}:{line}: write NAME=value, and close any quotes.")
            layer[str(key)] = Setting(value, f"{path}:{line}", path.parent)
        kept += "\n" if error else text
    expanded = dotenv_values(stream=io.StringIO(kept))  # with ${OTHER} filled in
    return {name: setting._replace(value=expanded[name]) for name, setting in layer.items()}


def _compose(path: Path, text: str) -> yaml.Node | None:
    try:
        root: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        unclosed = error.context_mark and "quoted" in str(error.context)
        mark = error.context_mark if unclosed else error.problem_mark
        why = "use spaces, not tabs" if "'\\t'" in str(error.problem) else error.problem
        why = "a quote is left open, or holds a stray backslash" if unclosed else why
        raise MontyError(f"{path}:{mark.line + 1 if mark else 1}: {why}.") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise MontyError(f"{path}:{line}: {error.reason}.") from None
    except RecursionError:
        raise MontyError(f"{path}: it is nested over {MAX_DEPTH} deep.") from None
    return root


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise MontyError(f"{path}: a file of settings is at most {MAX_BYTES} bytes.")
    data = path.read_bytes()
    try:
        return data.decode(json.detect_encoding(data)).replace("\xa0", " ")  # as pasted from a page
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise MontyError(f"{path}:{line}: this is not UTF-8. Save the file as UTF-8.") from None
