"""Servers on loopback, and a way to one that can go silent as a dead network does."""

import socket
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from support import wait_until


class Relay:
    def __init__(self, port):
        self.listener, self.port = socket.create_server(("127.0.0.1", 0)), port
        self.address = f"http://127.0.0.1:{self.listener.getsockname()[1]}/"
        self.passing = {"up": True, "down": True}
        self.sockets = [self.listener]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self.port))
                self.sockets += [near, far]
                for way in ((near, far, "up"), (far, near, "down")):
                    threading.Thread(target=self._carry, args=way, daemon=True).start()

    def _carry(self, source, sink, way):
        dead = False  # A connection that has lost bytes never carries any again.
        with suppress(OSError):
            while data := source.recv(65_536):
                if not (dead := dead or not self.passing[way]):
                    sink.sendall(data)
            if not dead:
                sink.shutdown(socket.SHUT_WR)

    def close(self):
        for each in self.sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


@contextmanager
def running(server):
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    wait_until(lambda: server.server.started)
    try:
        yield server
    finally:
        server.server.should_exit = True
        thread.join(30)


@contextmanager
def hosting(folder, port=0):
    class Files(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), partial(Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()
