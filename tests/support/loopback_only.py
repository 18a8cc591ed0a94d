"""A network namespace with nothing but loopback, and a port in it that this process can serve from outside."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from functools import cache

import pytest

# Root goes without a user namespace where it can: in one, it could not enter other accounts' folders.
_WAYS = [(["--net"], ["--net"]), (["--net", "--map-root-user"], ["--net", "--user", "--preserve-credentials"])]
# Brings loopback up, hands a listening socket out, and holds the namespace until its input closes.
_HOLDER = """
import fcntl, socket, struct
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
parent, listener = socket.socket(fileno=0), socket.create_server(("127.0.0.1", 0))
socket.send_fds(parent, [" ".join(name for _, name in socket.if_nameindex()).encode()], [listener.fileno()])
parent.recv(1)
"""


@cache
def _way():
    for way in _WAYS:
        if not subprocess.run(
            ["/bin/sh", "-c", f"unshare {' '.join(way[0])} nsenter -V"], capture_output=True
        ).returncode:
            return way
    return None


@contextmanager
def loopback_only():
    """Gives the words that run a command in the namespace, and the listening socket."""
    if _way() is None:
        pytest.skip("no network namespace can be made here, and a real agent never runs outside one")
    creating, entering = _way()
    ours, theirs = socket.socketpair()
    with subprocess.Popen(["unshare", *creating, sys.executable, "-I", "-c", _HOLDER], stdin=theirs) as holder, ours:
        theirs.close()
        interfaces, (descriptor,), *_ = socket.recv_fds(ours, 1000, 1)
        assert os.readlink(f"/proc/{holder.pid}/ns/net") != os.readlink("/proc/self/ns/net")
        with socket.socket(fileno=descriptor) as listener:
            if interfaces != b"lo":
                pytest.skip(f"a new network namespace here has more than loopback: {interfaces.decode()}")
            yield ["nsenter", f"--target={holder.pid}", *entering], listener
