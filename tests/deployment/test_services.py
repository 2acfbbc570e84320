"""The files for Compose, systemd and nginx. No Docker engine is used: each command runs natively."""

import json
import re
import shutil
import subprocess
import sys
from functools import partial

import pytest
from django.conf import settings

from portal.cli import IN_INSTALLATION, STANDALONE
from tests.deployment import hosts
from tests.deployment.hosts import program, run, until

DEPLOY = settings.ROOT / "deploy"
DOT_ENV = """
POSTGRES_PASSWORD=one
REDIS_PASSWORD=two
DROPLESS_BEHIND_TLS_PROXY=true
DROPLESS_ALLOWED_HOSTS=localhost
DROPLESS_LOG_LEVEL=info
"""


def compose(folder, dot_env):
    for name in ("docker-compose.yml", "Dockerfile"):
        shutil.copy(settings.ROOT / name, folder)
    (folder / ".env").write_text(dot_env)
    command = [program("docker-compose"), "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True)


def nginx(stack, folder):
    """The example, with only its name and its files' places replaced."""
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    files = ["-keyout", folder / "key.pem", "-out", folder / "certificate.pem"]
    run(program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-noenc", *names, *files)
    example = (DEPLOY / "nginx.conf").read_text()
    example = example.replace("/etc/ssl/dropless", str(folder)).replace("dropless.example.com", "localhost")
    spools = "".join(
        f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off; {spools} {example} }}"
    )
    stack.enter_context(hosts.started(program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"))
    until(lambda: hosts.listens(443))
    return str(folder / "certificate.pem")


def test_compose_has_no_password_of_its_own(tmp_path):
    for given, missing in (("POSTGRES", "REDIS"), ("REDIS", "POSTGRES")):
        refused = compose(tmp_path, f"{given}_PASSWORD=given")
        assert (refused.returncode != 0, f"Set {missing}_PASSWORD in .env" in refused.stderr) == (True, True)


@pytest.mark.usefixtures("network")
def test_each_compose_service_runs_and_passes_its_health_check_behind_nginx(stack, host, tmp_path):
    services = json.loads(compose(tmp_path, DOT_ENV).stdout)["services"]
    hosts.postgresql(stack, *services["postgres"]["command"][1:])
    hosts.redis(stack, *services["redis"]["command"][1:])

    def container(name):
        variables = services[name]["environment"].items()
        return host(
            "data", **{key: re.sub(r"@(postgres|redis)/", "@127.0.0.1/", value) for key, value in variables}
        )

    def is_healthy(name):
        kind, *check = services[name]["healthcheck"]["test"]
        native = (
            hosts.DROPLESS
            if check[0] == "dropless"
            else ["sh", "-c", check[0]]
            if kind == "CMD-SHELL"
            else [program(check[0])]
        )
        environment = container(name).environment
        return subprocess.run([*native, *check[1:]], env=environment, cwd=settings.ROOT).returncode == 0

    assert not is_healthy("web")
    two_at_once = [container("prepare").start(*services["prepare"]["command"][1:]) for _ in range(2)]
    assert [each.wait(120) for each in two_at_once] == [0, 0]
    for name in ("web", "worker", "scheduler"):
        container(name).start(*services[name]["command"][1:])
    web = container("web")
    web.run("create-admin", "root", typed=f"{hosts.PASSWORD}\n" * 2)
    until(lambda: all(map(hosts.listens, (8000, 8001, 8002))))
    for name in services.keys() - {"prepare"}:
        until(partial(is_healthy, name))

    with hosts.browser() as session:
        session.verify = nginx(stack, tmp_path)
        assert (
            session.get("http://localhost/", allow_redirects=False).headers["Location"]
            == "https://localhost/"
        )
        assert "Sign out" in hosts.sign_in(session, "https://localhost", "root", hosts.PASSWORD).text
        assert {cookie.name: cookie.secure for cookie in session.cookies} == {
            "csrftoken": True,
            "sessionid": True,
        }
        assert (
            session.get("https://localhost/static/plotly/plotly.min.js").headers["Content-Encoding"] == "gzip"
        )

        def roles():
            listed = session.get("https://localhost/api/v1/processes/?code=marker-31").json()["results"]
            return sorted(role for each in listed for role in each["roles"])

        until(lambda: roles() == ["scheduler", "web", "web", "worker"])
    until(lambda: "GET /api/v1/processes/ 200" in web.log.read_text())
    assert all(line.keys() >= {"time", "level", "logger", "message", "process"} for line in web.logged())
    assert [line for line in web.logged() if line["level"] != "INFO" or "marker-31" in str(line)] == []


def test_systemd_accepts_the_units_and_their_commands_exist(tmp_path):
    units = shutil.copytree(DEPLOY / "systemd", tmp_path / "units")
    for unit in units.glob("*.service"):
        text = unit.read_text()
        assert (
            re.search(r"ExecStart=/opt/dropless/bin/dropless (\S+)", text)[1] in STANDALONE | IN_INSTALLATION
        )
        unit.write_text(text.replace("/opt/dropless/bin/dropless", sys.executable))
    command = [program("systemd-analyze"), "verify", *units.glob("*.service")]
    verdict = subprocess.run(command, capture_output=True, text=True)
    assert (verdict.returncode, [line for line in verdict.stderr.splitlines() if "dropless" in line]) == (
        0,
        [],
    )
