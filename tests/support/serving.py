"""Servers on 127.0.0.1 for the tests of retrievers that are not Python, and what those tests ask of processes."""

import json
import socket
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from pytest_ragcheck import evaluate

# One search as a function, as a Node process and as an MCP server, and a server of MCP's forms and faults.
SERVED = Path(__file__).with_name("served")
AWKWARD = 'a "b" & c=d, {k} ${HOME} $(id) `x` \\ 100% + #1 ?/../ it\'s!\nnaïve 退货 \u2028'


class Request(BaseHTTPRequestHandler):
    """Is given to the server's `answer`, which returns a reply's JSON or else calls `reply`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.params = parse_qs(urlsplit(self.path).query, keep_blank_values=True)
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        self.server.seen.append((self.command, self.path, self.headers, self.body, self.client_address[1]))
        with suppress(ConnectionError):
            value = self.server.answer(self)
            if value is not None:
                self.reply(json.dumps(value))

    do_POST = do_GET

    def reply(self, text, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(text.encode()), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def stream(self, chunk, pause=0):
        """A body that never ends."""
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.close_connection = True
        while True:
            self.wfile.write(chunk)
            time.sleep(pause)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        pass


@contextmanager
def serving(answer, tls=None):
    """A server with its `url`, and what it has `seen`: each request's method, path, headers, body and client's port."""
    with Server(("127.0.0.1", 0), Request) as server:
        server.answer, server.seen = answer, []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def refusing():
    """The URL of a port that is ours, and on which nothing listens."""
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{taken.getsockname()[1]}"


def free_port():
    with refusing() as url:
        return urlsplit(url).port


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def is_running(pid):
    """A process that has ended and that nobody has waited for does not count."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def searched(retriever, *queries, **settings):
    """The report for a case of each query, whose gold is "a", with no probes."""
    cases = [each if isinstance(each, dict) else {"query": each} for each in queries]
    return evaluate([{"gold": ["a"], **each} for each in cases], retriever, health={"calls": 0}, **settings)
