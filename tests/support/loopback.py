"""What every scripted HTTP server has in common."""

import threading
from http.server import ThreadingHTTPServer


class LoopbackServer(ThreadingHTTPServer):
    """Serves on a free port inside a `with`."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, handler, host="127.0.0.1"):
        super().__init__((host, 0), handler)
        self.address = f"{host}:{self.server_port}"
        self.holds = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        for hold in self.holds:
            hold.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Tests kill clients in mid-reply on purpose."""

    def hold(self):
        """An event for a reply to wait on. It is set when the server closes, at the latest."""
        self.holds.append(threading.Event())
        return self.holds[-1]
