"""package.xml, for rosdep, says what setup.py says for pip."""

import ast
import re
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[1]
RENAMED = {
    "opencv-python-headless": "opencv",
    "pillow": "pil",
    "pyserial": "serial",
    "python-dotenv": "dotenv",
    "PyYAML": "yaml",
}
NO_KEY = {"loky", "lz4", "mcap", "zstandard"}  # in rosdep's index


def test_package_xml_has_the_version_and_the_dependencies_of_setup_py():
    nodes = ast.walk(ast.parse((ROOT / "setup.py").read_text()))
    given = {node.arg: node.value for node in nodes if isinstance(node, ast.keyword)}
    names = {re.match(r"[\w-]+", line)[0] for line in ast.literal_eval(given["install_requires"])}
    package = ElementTree.parse(ROOT / "package.xml")
    keys = (re.fullmatch("python3-(.+?)(-pip)?", each.text) for each in package.iter("exec_depend"))
    assert {key[1] for key in keys if key} == {RENAMED.get(name, name) for name in names - NO_KEY}
    assert package.findtext("version") == given["version"].value
