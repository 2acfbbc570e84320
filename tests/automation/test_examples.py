"""Runs the examples in the docs, as they are written there."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.conf import settings

from inventory import devices, fabrics
from inventory.models import Device, Fabric
from tests.support import person


def example(page, heading):
    text = (settings.ROOT / "docs" / page).read_text()
    return re.search(rf"^#+ {heading}\n.*?^```\w+\n(.*?)^```", text, re.DOTALL | re.MULTILINE)[1]


@pytest.fixture
def run(pipeline_of, tmp_path):
    admin = person("root", "admin")
    fabric = fabrics.save(admin, Fabric(), {"name": "Main"})
    rows = [{"fabric": fabric, "name": name, "platform": name} for name in ("linux", "nxos")]
    host, _ = devices.save_many(admin, [(Device(), values) for values in rows])
    environment = pipeline_of(person("ci", "operator", fabric)).environment | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "LC_ALL": "C.UTF-8",
        "DEVICE": str(host.pk),
        "ANSIBLE_PIPELINING": "true",
    }

    def run(heading, *program):
        (tmp_path / "example").write_text(example("api.md", heading))
        done = subprocess.run(
            [*program, "example"], cwd=tmp_path, env=environment, input="", capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_curl_example_moves_a_device(run):
    assert json.loads(run("curl", "sh"))["rack"] == Device.objects.get(name="linux").rack == "R12"


def test_the_python_example_tags_the_linux_hosts(run):
    assert run("Python", sys.executable) == "linux ['linux']\n"
    assert dict(Device.objects.values_list("name", "tags")) == {"linux": ["linux"], "nxos": []}


def test_the_ansible_example_adds_a_device(run):
    assert "changed=1" in run("Ansible", "ansible-playbook")
    assert Device.objects.get(name="node5").platform == "windows"


def test_the_example_file_is_stored_whole_and_then_asks_for_its_devices_to_be_read(pipeline_of):
    ci = pipeline_of(person("root", "admin"))
    ci.file.write_text(example("automation.md", "The file"))
    assert ci.ask("plan")[0] == 3
    code, result = ci.ask("apply")
    assert (code, result["unread"], Fabric.objects.get().networks.get().ports.count()) == (
        5,
        ["h1", "sw-a"],
        2,
    )
    assert [ci.ask(verb)[0] for verb in ("plan", "apply")] == [4, 4]
    assert [ci.ask(verb, "--store-only")[0] for verb in ("plan", "apply")] == [0, 0]
