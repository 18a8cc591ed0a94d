"""A relay in front of a PostgreSQL server, which fails as a network does: without a word to either side."""

import math
import os
import shutil
import socket
import tempfile
import threading
import time
from contextlib import suppress

from taskdb.db.dsn import format_dsn

# PostgreSQL ends every reply with this message and one byte of status.
_READY_FOR_QUERY = b"Z\0\0\0\5"


class Relay:
    """Listens on a Unix socket of its own. `server` is the connection parameters of what it stands in front of."""

    def __init__(self, server):
        self._host, self._port = server["host"], server.get("port", "5432")
        self._folder = tempfile.mkdtemp(prefix="relay-", dir="/tmp")
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(f"{self._folder}/.s.PGSQL.5432")
        self._listener.listen(128)
        self._lock = threading.Lock()
        self._links = set()
        self._stalls_new = False
        self._next_loss = None
        self._awaited = (b"", threading.Semaphore(0))
        self.connections_made = 0
        # Set it to slow down the connections that are made from then on.
        self.bytes_per_second = math.inf
        threading.Thread(target=self._accept, daemon=True).start()

    def params(self, login):
        """The same login, by way of the relay."""
        return login | {"host": self._folder, "port": "5432"}

    def dsn(self, login):
        return format_dsn(self.params(login))

    def stall(self, new_too=False):
        """Pass nothing on the open connections, not even their closing. What is sent meanwhile is held."""
        with self._lock:
            self._stalls_new = new_too
            for link in self._links:
                link.flowing.clear()

    def resume(self):
        with self._lock:
            self._stalls_new = False
            for link in self._links:
                link.flowing.set()

    def drop_reply(self, to=b"tasks.", hang=False):
        """Pass on the next request that contains `to`, and lose its reply.

        That connection is then closed, or with `hang` stays open and silent. Returns an event that is set
        once the server has answered.
        """
        loss = _Loss(to, hang)
        with self._lock:
            self._next_loss = loss
        return loss.happened

    def wait_for_requests(self, containing, count=1):
        seen = threading.Semaphore(0)
        self._awaited = (containing, seen)
        if not all(seen.acquire(timeout=20) for _ in range(count)):
            raise TimeoutError(f"too few requests contained {containing}")

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        with self._lock:
            for link in self._links:
                link.cut()
        shutil.rmtree(self._folder, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, self._connect() as server:
            link = _Link(client, server, self.bytes_per_second)
            with self._lock:
                self.connections_made += 1
                self._links.add(link)
                if not self._stalls_new:
                    link.flowing.set()
            replies = threading.Thread(target=link.pass_replies, daemon=True)
            replies.start()
            link.pass_requests(self._inspect)
            replies.join()
            with self._lock:
                self._links.remove(link)

    def _connect(self):
        if not os.path.isabs(self._host):
            return socket.create_connection((self._host, int(self._port)))
        server = socket.socket(socket.AF_UNIX)
        try:
            server.connect(f"{self._host}/.s.PGSQL.{self._port}")
        except OSError:
            server.close()
            raise
        return server

    def _inspect(self, request):
        """Returns the loss, if this request's reply is to be lost."""
        marker, seen = self._awaited
        if marker in request:
            seen.release()
        with self._lock:
            loss = self._next_loss
            if loss is None or loss.marker not in request:
                return None
            self._next_loss = None
            return loss


class _Loss:
    def __init__(self, marker, hang):
        self.marker, self.hang, self.happened = marker, hang, threading.Event()


class _Link:
    def __init__(self, client, server, bytes_per_second):
        self._client, self._server, self._bytes_per_second = client, server, bytes_per_second
        self._loss = None
        self.flowing = threading.Event()

    def pass_requests(self, inspect):
        with suppress(OSError):
            while chunk := self._receive(self._client):
                self._loss = self._loss or inspect(chunk)
                self._server.sendall(chunk)
        self.cut()

    def pass_replies(self):
        with suppress(OSError):
            lost = b""
            while chunk := self._receive(self._server):
                if self._loss is None:
                    self._client.sendall(chunk)
                elif (lost := (lost + chunk)[-6:]).startswith(_READY_FOR_QUERY):
                    self._loss.happened.set()
                    if not self._loss.hang:
                        break
        self.cut()

    def cut(self):
        for end in (self._client, self._server):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        self.flowing.set()

    def _receive(self, end):
        chunk = end.recv(1 << 16)
        if self._bytes_per_second < math.inf:
            time.sleep(len(chunk) / self._bytes_per_second)
        self.flowing.wait()
        return chunk
