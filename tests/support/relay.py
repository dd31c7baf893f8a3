"""A TCP relay on loopback that can drop a connection, as a proxy or a bad network does."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


@contextmanager
def relay_that_cuts(address, at):
    """Yields the relay, with `url` and `cuts`. The first reply that holds the bytes `at` is cut off just after them."""
    host, port = address.rsplit(":", 1)

    class Pipe(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((host, int(port))) as upstream, suppress(ConnectionError):
                peers = {self.request: upstream, upstream: self.request}
                while data := (source := select.select(peers, [], [])[0][0]).recv(1 << 20):
                    if source is upstream and at in data and not relay.cuts:
                        relay.cuts += 1
                        self.request.sendall(data[: data.index(at) + len(at)])
                        return
                    peers[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Pipe) as relay:
        relay.daemon_threads = True
        relay.url, relay.cuts = f"http://127.0.0.1:{relay.server_address[1]}", 0
        threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
