"""A wheel and a git URL, each installed into an environment of its own and run far from the checkout."""

import json
import re
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from django.conf import settings

from tests.browser.conftest import Portal
from tests.deployment import hosts
from tests.deployment.hosts import run

# The locked dependencies are borrowed from this environment, so nothing is downloaded.
OFFLINE = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]


def wheel(folder):
    run(
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target",
        "wheel",
        "--directory",
        folder,
        cwd=settings.ROOT,
    )
    return next(folder.glob("*.whl"))


def git_url(_):
    if not (settings.ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{settings.ROOT.as_uri()}"


def check_pages(url, username, password):
    with hosts.browser() as session:
        overview = hosts.sign_in(session, url, username, password)
        assert "Sign out" in overview.text
        assets = re.findall(r'(?:src|href)="(/static/[^"]+)"', overview.text)
        assert {Path(asset).suffix for asset in assets} >= {".css", ".js", ".svg"}
        for path in (*assets, "/static/plotly/plotly.min.js", "/api/v1/docs/"):
            assert session.get(url + path).status_code == 200, path


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_has_every_file_and_runs_the_demo_and_the_portal(source, host, tmp_path):
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    install = [environment / "bin/python", "-m", "pip", "install", "--ignore-installed", "--no-compile"]
    run(*install, *OFFLINE, source(tmp_path), cwd=tmp_path)

    if source is wheel:
        built = tomllib.loads((settings.ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
        folders = [*built["targets"]["wheel"]["packages"], "templates", "static"]
        files = run("git", "ls-files", *folders, cwd=settings.ROOT).splitlines()
        placed = [f"portal/{name}" if name.startswith(("templates", "static")) else name for name in files]
        assert [name for name in placed if not (packages / name).exists()] == []
    assert [each.name for each in packages.glob("dropless-*")] == [f"dropless-{settings.VERSION}.dist-info"]

    demo, real = host("demo"), host("real")
    for each in (demo, real):
        each.command, each.cwd = [environment / "bin/dropless"], tmp_path
    running = demo.start("demo", "--data-dir", demo.folder, "--port", "0")
    assert running.stdout.readline().startswith("The Dropless demo is at"), demo.log.read_text()
    sign_ins = json.loads((demo.folder / "demo.json").read_text())
    check_pages(sign_ins["url"], "viewer", sign_ins["passwords"]["viewer"])
    # Reading a Windows or Linux host needs the scripts that its driver ships.
    devices = Portal(sign_ins["url"], sign_ins).api("GET", "devices/?fabric=1")["results"]
    assert {each["platform"] for each in devices if each["read_at"]} == {"nxos", "windows", "linux"}
    running.terminate()

    running = real.start("serve", "--port", "0")
    assert "dropless create-admin NAME" in running.stdout.readline(), real.log.read_text()
    url = running.stdout.readline().split()[-1]
    assert "dropless create-admin" in hosts.get(url).text
    assert hosts.get(f"{url}/static/logo.svg").status_code == 200
    assert real.log.read_text() == ""
