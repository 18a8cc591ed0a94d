"""`task-db serve` as a process of its own, and nginx in front of it as the docs describe."""

import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager

from tests.support.commands import ROOT, TASK_DB
from tests.support.store import wait_until

NGINX = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(*options):
    """Yields what it printed: `url` and `sign_in`."""
    with subprocess.Popen([TASK_DB, "serve", "--json", *map(str, options)], stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())
        finally:
            server.terminate()


@contextmanager
def documented_proxy(folder, port, upstream_port):
    """Only the ports and the certificate's folder differ from the docs."""
    site = re.search(r"(?s)```nginx\n(.*?)```", (ROOT / "docs/reference/http.md").read_text())[1]
    for theirs, ours in {":8765": f":{upstream_port}", " 443": f" 127.0.0.1:{port}", "/etc/ssl/tasks": folder}.items():
        assert theirs in site
        site = site.replace(theirs, str(ours))
    certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    files = ["-keyout", folder / "privkey.pem", "-out", folder / "fullchain.pem"]
    subprocess.run([*certify.split(), *files], check=True, capture_output=True)
    places = "".join(f"{use}_temp_path {folder}/{use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}http {{ access_log off; {places} {site} }}"
    )
    with subprocess.Popen([NGINX, "-e", "stderr", "-c", folder / "nginx.conf"]) as proxy:
        try:
            wait_until((folder / "nginx.pid").exists)
            yield
        finally:
            proxy.terminate()
