"""The driver through a real sshd and shell, against the pure-Python host.

Each login gets private network and mount namespaces, with /sys, /etc and /run replaced by folders that
mirror a lab host. The NIC tools are stubs that call that host's model.
"""

import marshal
import os
import random
import re
import shutil
import socketserver
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import takewhile
from pathlib import PurePath
from unittest.mock import Mock

import asyncssh
import pytest

from drivers.access import Access
from drivers.detection import detect
from drivers.platforms.linux import DRIVER
from lossless.state import Address
from tests.drivers.attaching import PORTALS, goal_for, host_and_target

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin")
MIRRORED = ("/sys/", "/etc/", "/run/")
STUB = f"""#!{sys.executable} -IS
import _socket, marshal, sys
folder, _, name = sys.argv[0].rpartition("/")
server = _socket.socket(_socket.AF_UNIX)
server.connect(folder + "/socket")
server.sendall("\\0".join([name, *sys.argv[1:]]).encode() + b"\\n")
out, err, status = marshal.loads(b"".join(iter(lambda: server.recv(65536), b"")))
sys.stdout.write(out)
sys.stderr.write(err)
sys.exit(status)
"""
ENTER = 'for each in sys run etc; do mount --bind "$0/$each" "/$each"; done; exec "$@"'


class Mirror:
    """Keeps a folder and a lab host's files in step, in both directions."""

    def __init__(self, host, root):
        self.host, self.root, self.shown = host, root, {}
        self.show()

    def call(self, name, *args):
        self.take()
        result = self.host.machine().programs[name](list(args))
        self.show()
        return tuple(result)

    def send(self, channel, lines):
        for line in lines:
            DRIVER.send(channel, line)
            self.take()
            self.show()

    def take(self):
        """Give the model what the shell wrote or removed."""
        machine = self.host.machine()
        made = (f"/{path.relative_to(self.root)}" for path in self.root.glob("[er]*/**/dropless-*"))
        for path in sorted({*self.shown, *made}):
            file = self.root / path[1:]
            if not file.exists():
                machine.remove(path)
                del self.shown[path]
            elif (text := file.read_text()) != self.shown.get(path):
                machine.write(path, text)
                self.shown[path] = text

    def show(self):
        machine = self.host.machine()
        files = {path: text for path, text in machine.files.items() if path.startswith(MIRRORED)}
        for path in self.shown.keys() - files.keys():
            (self.root / path[1:]).unlink()
            for folder in takewhile(lambda each: not machine.exists(str(each)), PurePath(path).parents):
                with suppress(OSError):
                    (self.root / folder.relative_to("/")).rmdir()
        for path, text in files.items() - self.shown.items():
            (self.root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path[1:]).write_text(text)
        self.shown = files


@pytest.fixture
def behind_sshd(tmp_path_factory):
    """Gives a lab host's mirror, and the driver's channel to a real shell over it."""
    namespaces = ["unshare", "--net", "--mount"]
    if not SSHD or os.getuid() or not shutil.which("unshare") or subprocess.call([*namespaces, "true"]):
        pytest.skip("needs sshd, root and namespaces")
    root = tmp_path_factory.mktemp("sshd")
    for folder in (
        "bin",
        "etc/systemd/system",
        "run/sshd",
        "run/systemd/system",
        "sys/kernel/config/rdma_cm",
    ):
        (root / folder).mkdir(parents=True, mode=0o755)
    (root / "etc/passwd").write_text(f"root:*:0:0::{root}:/bin/sh\nsshd:*:101:65534::/run/sshd:/bin/false\n")
    host_key, user_key = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
    (root / "host_key").touch(mode=0o600)
    (root / "host_key").write_bytes(host_key.export_private_key())
    user_key.write_public_key(root / "authorized")
    (root / "config").write_text(
        f"HostKey {root}/host_key\nAuthorizedKeysFile {root}/authorized\nStrictModes no\nUsePAM no\n"
        f"SetEnv PATH={root}/bin:/usr/bin:/bin\n"
    )

    class Login(socketserver.BaseRequestHandler):
        def handle(self):
            sshd = [SSHD, "-i", "-f", root / "config", "-E", root / "log"]
            subprocess.run(
                [*namespaces, "sh", "-ec", ENTER, root, *sshd], stdin=self.request, stdout=self.request
            )

    with ExitStack() as stack:

        def serve(server):
            stack.enter_context(server)
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            return server

        def behind_sshd(host):
            mirror = Mirror(host, root)

            class Tool(socketserver.StreamRequestHandler):
                def handle(self):
                    self.wfile.write(
                        marshal.dumps(mirror.call(*self.rfile.readline().decode()[:-1].split("\0")))
                    )

            # configfs fills a new directory by itself, so mkdir and rmdir go to the model too.
            for name in (*host.machine().tools, "mkdir", "rmdir"):
                (root / "bin" / name).write_text(STUB)
                (root / "bin" / name).chmod(0o755)
            serve(socketserver.UnixStreamServer(str(root / "bin/socket"), Tool))
            port = serve(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Login)).server_address[1]
            access = Access(
                protocol="ssh",
                host="127.0.0.1",
                port=port,
                username="root",
                private_key=user_key.export_private_key().decode(),
                pin=host_key.get_fingerprint(),
            )
            return mirror, stack.enter_context(closing(DRIVER.connect(access)))

        yield behind_sshd


@pytest.mark.parametrize(
    ("options", "preset", "seed"),
    [
        pytest.param({}, "nvme_rdma", None, id="factory"),
        pytest.param({"stack": "inbox"}, "s2d", 1, id="inbox"),
        pytest.param({"card": "cx3pro", "infiniband": True}, "s2d", 2, id="mlx4", marks=pytest.mark.full),
    ],
)
def test_a_real_shell_and_the_labs_agree_through_a_change_a_reboot_and_an_undo(
    add_host, connect, behind_sshd, want, options, preset, seed
):
    host = add_host(**options)
    if seed:
        host.scramble(random.Random(seed))
    python, start = connect(host), (host.running(), dict(host.setup.files))
    mirror, channel = behind_sshd(host)

    send = partial(mirror.send, channel)
    state = DRIVER.read(channel)
    assert DRIVER.recognises(channel)
    assert (state, state.problems) == (python.read(), ())
    assert DRIVER.poll(channel, state).ports == DRIVER.poll(python.channel, state).ports != {}

    wanted = {"ens1f0np0": want(preset, 101).replace(addresses=(Address(cidr="192.0.2.5/24", vlan=101),))}
    steps = DRIVER.plan(state, wanted).steps
    send(line.text for step in steps for line in step.script())
    changed, after = host.running(), DRIVER.read(channel)
    assert (after, DRIVER.plan(after, wanted).steps) == (python.read(), ())
    assert changed == host.saved() != start[0]

    # The boot script, from power-on and then again over its own result.
    host.kernel = host.setup.power_on()
    mirror.show()
    for _ in range(2):
        send(["/bin/sh /etc/dropless-ens1f0np0.sh"])
        assert host.running() == changed

    send(line.text for step in reversed(steps) for line in step.inverse().script())
    assert (host.running(), host.setup.files) == start


@pytest.mark.parametrize(
    ("protocol", "named"),
    [
        ("nvme_rdma", False),
        ("iser", False),
        pytest.param("nvme_tcp", True, marks=pytest.mark.full),
        pytest.param("iscsi", True, marks=pytest.mark.full),
    ],
)
def test_a_real_shell_connects_each_path_again_at_boot_and_undoes_one_at_a_time(
    lab, connect, behind_sshd, protocol, named
):
    _, host, _ = host_and_target(lab)
    python, goal = connect(host), goal_for(host, protocol, named=named)
    start = python.read()
    mirror, channel = behind_sshd(host)
    connecting, saving = DRIVER.plan_goal(start, goal).steps
    mirror.send(channel, (line.text for step in (connecting, saving) for line in step.script()))
    after = DRIVER.read(channel)
    assert (after, DRIVER.plan_goal(after, goal).steps, lab.live_paths(host)) == (python.read(), (), PORTALS)

    lab.world.storage.restart(host.name)
    mirror.show()
    units = (text for path, text in host.setup.files.items() if path.endswith(".service"))
    mirror.send(channel, [re.search("ExecStart=(.*)", unit)[1] for unit in units])
    assert python.read() == after

    undo = [line.text for line in connecting.inverse().script()]
    mirror.send(channel, undo[:1])
    assert lab.live_paths(host) == PORTALS[:1]
    mirror.send(channel, [*undo[1:], *(line.text for line in saving.inverse().script())])
    assert python.read() == start


def test_a_real_shell_is_detected_in_one_login(lab, behind_sshd, monkeypatch):
    monkeypatch.setattr(DRIVER, "connect", lambda access: Mock(detect=partial(detect, access)))
    mirror, channel = behind_sshd(lab.add("linux", "host"))
    assert channel.detect() is DRIVER
    assert (mirror.root / "log").read_text().count("Accepted publickey") == 1
