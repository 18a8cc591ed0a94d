"""Hosts on a bridge, inside namespaces that nothing outside can see and that end with the run."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

# The script itself plays "old", the machine that has the private cluster.
HOSTS = ("old", "db1", "db2", "ada", "bob", "cy")
FOLDER = Path("/run/three-hosts")
_INSIDE = "--inside"
_UNSHARE = ("unshare", "--net", "--mount", "--ipc", "--pid", "--fork", "--mount-proc", "--kill-child")
# Process 1 inherits orphans, and a shell collects them.
_SHELL = ("sh", "-c", '"$@"; exit $?', "sh")


def give_up(why: str) -> NoReturn:
    """With the logs' last lines, since the logs end with the run."""
    logs = (f"{path.name}:\n{path.read_text()[-1500:]}" for path in sorted(FOLDER.glob("*.log")))
    sys.exit("\n".join([why, *logs]))


def run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)
    if done.returncode:
        give_up(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def enter_namespaces(most_seconds: int) -> None:
    """Run this program again in new namespaces. When it ends, the kernel ends all that it started."""
    if sys.argv[1:] != [_INSIDE]:
        if sys.platform != "linux" or os.geteuid() != 0:
            sys.exit("Run this as root, on Linux.")
        try:
            command = [*_UNSHARE, *_SHELL, sys.executable, "-u", sys.argv[0], _INSIDE]
            sys.exit(subprocess.run(command, timeout=most_seconds).returncode)
        except subprocess.TimeoutExpired:
            sys.exit(f"Gave up after {most_seconds} seconds.")
    is_connected = any("UP" in link["flags"] for link in json.loads(run("ip", "-json", "link")))
    if os.getppid() != 1 or is_connected:
        sys.exit(f"{_INSIDE} is for the script's own use.")
    for folder in ("/run", "/dev/shm"):
        run("mount", "-t", "tmpfs", "-o", "size=1g", "tmpfs", folder)
    FOLDER.mkdir()


def on(host: str) -> list[str]:
    """Put this before a command."""
    return [] if host == "old" else ["ip", "netns", "exec", host]


def build() -> None:
    numbers = {host: number for number, host in enumerate(HOSTS, 1)}
    (FOLDER / "hosts").write_text("".join(f"10.0.0.{number} {host}\n" for host, number in numbers.items()))
    run("mount", "--bind", FOLDER / "hosts", "/etc/hosts")
    run("ip", "link", "add", "switch", "up", "type", "bridge")
    for host, number in numbers.items():
        run("ip", "link", "add", f"to-{host}", "type", "veth", "peer", "name", "eth0", "address", _mac(number))
        if on(host):
            run("ip", "netns", "add", host)
            run("ip", "link", "set", "eth0", "netns", host)
            card = "eth0"
        else:
            run("ip", "link", "set", "eth0", "name", card := "own")
        ip = [*on(host), "ip"]
        run(*ip, "address", "add", f"10.0.0.{number}/24", "dev", card)
        for link in ("lo", card):
            run(*ip, "link", "set", link, "up")
        # With these fixed, a host that is cut off is silent. Otherwise it would soon be reported unreachable.
        for other in set(numbers.values()) - {number}:
            run(*ip, "neighbour", "add", f"10.0.0.{other}", "lladdr", _mac(other), "dev", card, "nud", "permanent")
        reconnect(host)


def cut_off(host: str) -> None:
    run("ip", "link", "set", f"to-{host}", "nomaster")


def reconnect(host: str) -> None:
    run("ip", "link", "set", f"to-{host}", "master", "switch", "up")


def _mac(number: int) -> str:
    return f"02:00:00:00:00:{number:02x}"
