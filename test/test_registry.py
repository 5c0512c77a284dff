import json
import logging
import subprocess
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from projects import ROOT, blocks, follow_the_docs, write
from samples import memory

from monty_ros import AI, config, store
from monty_ros.components.catalogue import installed
from monty_ros.errors import MontyError
from monty_ros.registry import installing
from monty_ros.registry.entries import Entry, dump, sha256
from monty_ros.registry.index import opened, search
from monty_ros.registry.installing import install, uninstall
from monty_ros.registry.publishing import publish
from monty_ros.registry.wheels import describe

POLICY = "from monty_ros.cortex.policy import Policy\nclass Mine(Policy):\n    version = {!r}\n"


def wheel(name="mine", version="1.0", api=1, policy="mine", requires=(), code=POLICY):
    path, info = (
        Path(f"index/files/{name}-{version}-py3-none-any.whl"),
        f"{name}-{version}.dist-info",
    )
    about = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}.py", code.format(version))
        archive.writestr(f"{info}/METADATA", "\n".join(["Metadata-Version: 2.1", *about, ""]))
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
        points = f"[monty_ros.policy.v{api}]\n{policy} = {name}:Mine\n"
        archive.writestr(f"{info}/entry_points.txt", points if policy else "")
    return path


def list_in_index(*wheels):
    write("index/index.json", dump(map(describe, wheels)))


def edit_index(old, new):
    write("index/index.json", Path("index/index.json").read_text().replace(old, new))


def tree():
    paths = (path for path in Path().rglob("*") if "__pycache__" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture(autouse=True)
def project(here):
    write("monty.yaml", "registry.index: index\n")


def test_a_new_user_s_plug_in_runs_by_following_the_docs(monty, monkeypatch, caplog):
    Path("monty.yaml").unlink()
    follow_the_docs(monty, monkeypatch)
    (pin,) = json.loads(Path("monty.lock").read_text())["entries"]
    assert (pin["version"], pin["sha256"]) == ("1.0", sha256(Path("../index", pin["file"])))
    assert f"from ../index/{pin['file']}" in monty.said and pin["sha256"] in monty.said
    assert sorted(path.name for path in Path("../plugin").iterdir()) == [
        path.name for path in sorted((ROOT / "examples/plugin").glob("[pt]*"))
    ]
    for file in Path("../plugin").iterdir():
        assert file.read_text() == (ROOT / "examples/plugin" / file.name).read_text()

    with caplog.at_level(logging.DEBUG, "monty_ros"):
        monty(blocks("components.md", "bash")[1].splitlines()[0].removeprefix("monty "))
    assert store.names("twin.monty") == ["mug"]
    assert "beyond 0.7 m" in monty.said and "5 of 6 views are left" in monty.said

    (status,) = monty("components status --json")
    assert (status["state"], len(status["used_at"])) == ("ok", 2)
    assert "uses monty-tabletop" in monty("components uninstall monty-tabletop", 2)
    write("monty.yaml", "")
    monty("components uninstall Monty_Tabletop")
    assert "orbit" not in monty("components list")
    assert monty("components status --json") == [] == [*Path(".monty/packages").iterdir()]


def test_a_pin_holds_a_package_and_its_needs_until_it_is_changed(monty, here, monkeypatch):
    monkeypatch.setenv("PIP_FIND_LINKS", str(here / "index/files"))
    need = wheel("monty_test_need", policy=None)
    first = wheel(requires=["monty_test_need"])
    list_in_index(first)
    monty("components install mine --yes")
    assert need.absolute().as_uri() in monty.said and sha256(need) in monty.said

    wheel("monty_test_need", "2.0", policy=None)
    list_in_index(wheel(version="1.10"), first, wheel(version="1.9"), wheel(version="2", api=2))
    write(".monty/packages/mine/mine.py", "edited")
    (status,) = monty("components status --json", 1)
    assert (status["version"], status["state"], status["latest"]) == ("1.0", "changed", "1.10")
    monty("components install --yes")
    infos = sorted(path.name for path in Path(".monty/packages/mine").glob("*.dist-info"))
    assert infos == ["mine-1.0.dist-info", "monty_test_need-1.0.dist-info"]
    assert "nothing to install" in monty("components install mine==1.0")

    monty("components install mine --yes")
    config("policy", "mine")
    assert AI().policy.version == "1.10"
    assert [c.version for c in installed() if c.name == "mine"] == ["1.10"]


def tampered():
    list_in_index(wheel())
    wheel(code="import os")


def lying():
    list_in_index(wheel(api=2))
    edit_index('"api": 2', '"api": 1')


def escaping():
    list_in_index(wheel())
    edit_index("files/", "files/../../")


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (tampered, "has been changed: its sha256 is"),
        (lambda: list_in_index(wheel(api=2)), "is for API 2, and this is API 1"),
        (lying, "is for API 2"),
        (escaping, "cannot be an entry's file"),
        (lambda: list_in_index(wheel("mien")), "Did you mean 'mien'"),
        (lambda: list_in_index(wheel(policy="curious")), "both have a policy curious"),
        (lambda: list_in_index(wheel(requires=["monty_test_absent"])), "pip failed.*absent"),
        (lambda: write("index/index.json", '{"format": 1,\n}'), r"json:2: this is not JSON"),
        (lambda: write("index/index.json", "[" * 100_000), "no list of entries"),
        (lambda: None, "Cannot read .*index.json"),
    ],
)
def test_an_install_that_is_refused_changes_nothing(prepare, message):
    prepare()
    before = tree()
    with pytest.raises(MontyError, match=message):
        install(["mine"])
    assert tree() == before


def test_a_package_may_not_replace_one_of_the_environment_s():
    list_in_index(wheel("numpy", "99"))
    with pytest.raises(MontyError, match="would replace numpy"):
        install(["numpy"])


def test_a_memory_is_published_and_installed_by_tag_and_never_lost(monty, monkeypatch):
    store.save("kitchen.monty", memory("box"))
    store.tag("kitchen.monty", "v1")
    store.save("kitchen.monty", memory("sphere"))
    store.tag("kitchen.monty", "v2")
    assert "by tag" in monty("components publish kitchen.monty", 2)
    monty("components publish kitchen.monty@v1")
    monty("components publish kitchen.monty@v2 --summary Balls")
    assert "may not change" in monty("components publish kitchen.monty@v1", 2)
    assert [e["version"] for e in monty("components search SPHERE balls --json")] == ["v2"]

    before = tree()
    monkeypatch.setattr("sys.stdin.readline", lambda: "n\n", raising=False)
    assert "Nothing was installed" in monty("components install kitchen@v1", 2)
    assert tree() == before
    monty("components install kitchen@v1 --yes")
    mine = "memories/kitchen-v1.monty"
    assert store.names(mine) == ["box"]
    assert len(store.log(mine)) == 1

    before = tree()
    with monkeypatch.context() as patch, pytest.raises(IsADirectoryError):
        patch.setattr(installing, "write_pins", lambda project, _: project.read_text())
        install(["kitchen"])
    assert tree() == before

    store.save(mine, memory("cylinder"))
    assert monty("components status --json")[0]["state"] == "changed"
    assert [path.name for path in uninstall(["kitchen"])] == ["kitchen-v1.monty"]
    assert "Move it away" in monty("components install kitchen@v1 --yes", 2)
    assert store.names(mine) == ["box", "cylinder"]


def test_an_index_can_be_a_git_repository_or_a_url(here, monkeypatch):
    for who in "AUTHOR", "COMMITTER":
        monkeypatch.setenv(f"GIT_{who}_NAME", "test")
        monkeypatch.setenv(f"GIT_{who}_EMAIL", "test@example.org")
    subprocess.run(["git", "init", "-q", "--bare", "shared.git"], check=True)
    store.save("a.monty", memory("box"))
    store.tag("a.monty", "v1")
    publish("a.monty@v1", repository := f"git+{(here / 'shared.git').as_uri()}")
    assert store.names(*install(["a"], repository).values()) == ["box"]

    publish("a.monty@v1", "site", "b")
    handler = partial(SimpleHTTPRequestHandler, directory="site")
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/"
            assert store.names(*install(["b@v1"], url).values()) == ["box"]
            with pytest.raises(MontyError, match="404"):
                search([], f"{url}missing")
        finally:
            server.shutdown()
    with pytest.raises(MontyError, match="not allowed"):
        search([], "git+ext::touch ran")
    assert not Path("ran").exists()


def test_a_package_that_fails_its_check_is_not_published():
    faulty = wheel(code=POLICY + "    def to_learn(self, *_): return 1\n")
    with pytest.raises(MontyError, match="policy Mine fails its check"):
        publish(faulty, "public")
    assert not Path("public").exists()


def test_the_shipped_index_lists_what_we_provide():
    Path("monty.yaml").unlink()
    with opened() as index:
        listed = {(*c[:3], entry.version) for entry in index.entries for c in entry.components}
    assert listed == {(*c[:3], c.version) for c in installed() if c.package == "monty_ros"}
    assert [entry.name for entry in search(["Dynamixel", "arm"])] == ["serial"]


def test_the_page_searches_and_an_entry_s_text_stays_text(page, here, monty):
    nasty = "</p><script>alert(1)</script><img src=x onerror=alert(2)>\"'{{ 7 * 7 }}"
    kitchen = Entry(
        "kitchen", "v1", nasty, "files/k.monty", "0" * 64, objects=("Tasse à café", nasty)
    )
    write("index/index.json", dump([describe(wheel()), describe(wheel(version="1.1")), kitchen]))
    monty("components page page.html")
    page.goto((here / "page.html").as_uri())

    def found(words):
        page.get_by_label("Search").fill(words)
        return [title.split()[0] for title in page.locator("h2:visible").all_inner_texts()]

    assert found("") == ["kitchen", "mine"]
    assert found("POLICY mi") == ["mine"] and page.get_by_role("status").inner_text() == "1 of 2"
    assert page.locator("code:visible").inner_text() == "monty components install mine==1.1"
    assert found("CAFÉ") == found("<script>") == ["kitchen"]
    assert page.locator("article p").first.inner_text() == nasty
    assert found("nothing") == [] and page.locator("img").count() == 0
