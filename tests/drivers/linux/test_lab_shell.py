"""The lab's shell against the real one."""

import shutil
import subprocess

import pytest

from lab.session import Account

ROOT = Account("root")


@pytest.mark.parametrize(
    "script",
    [
        "a=/x/y/device; a=${a%/device}; echo \"${a##*/}\" '$a' \\$a $a.z # comment",
        'f() { printf \'%s|%s\\n\' "$1" "$*"; shift; "$@"; return "$?"; }; f a false || echo "failed $?"',
        "for n in 1 2 3; do false || continue; echo $n; done; echo $n",
        "if false; then echo a; else echo b; fi; { echo c; false; } && echo d",
        "set -e; false || true; false && true; echo on; false; echo off",
        "printf %s 'two\nlines '\"'\"'quoted'; exit 3",
        'for n in a "b c"; do [ "$n" = "b c" ] && echo "$n"; done; while read -r a b; do echo; done < /dev/null',
        "echo /no/such/*; no-such-program 2>/dev/null",
    ],
)
def test_it_gives_what_a_real_shell_does(lab, script):
    if not shutil.which("sh"):
        pytest.skip("needs sh")
    real = subprocess.run(["sh", "-c", script], capture_output=True, text=True)
    result = lab.add("linux", "h1").execute(script, ROOT, None)
    assert (result.stdout, result.status) == (real.stdout, real.returncode)


def test_a_script_is_recorded_as_a_write_only_if_it_changes_something(lab):
    host = lab.add("linux", "h1")
    for script in (
        "mlnx_qos -i ens1f0np0 -a",
        "true && mkdir /sys/kernel/config/rdma_cm/mlx5_0",
        "echo a | cat",
    ):
        host.execute(script, ROOT, None)
    assert [(each.kind, each.outcome) for each in host.commands] == [
        ("read", "done"),
        ("write", "done"),
        ("read", "rejected"),
    ]


def test_pause_clears_pfc_and_flaps_the_link(add_host):
    host = add_host()
    host.execute(
        "mlnx_qos -i ens1f0np0 --pfc 0,0,0,1,0,0,0,0 && ethtool -A ens1f0np0 rx on tx on", ROOT, None
    )
    assert (host.kernel.nics["ens1f0np0"].pfc, host.counters("ens1f0np0")("link_flaps")) == (frozenset(), 2)
