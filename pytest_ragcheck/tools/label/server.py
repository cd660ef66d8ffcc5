"""The page's server. It listens on 127.0.0.1, and takes requests only from the page that has its token."""

import json
import secrets
import signal
import socketserver
import sys
import threading
import webbrowser
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from typing import Any

from ...core.errors import UnavailableError
from ...core.wording import describe
from ..commands import say, warn

_HOST = "127.0.0.1"

_SCRIPTS = ("connection.js", "controls.js", "cursor.js", "decide.js", "drawing.js", "session.js", "turns.js")
_ASSETS = {"/page.css": ("page.css", "text/css")} | {f"/{name}": (name, "text/javascript") for name in _SCRIPTS}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_LARGEST_REQUEST = 2**20

_Message = Mapping[str, Any]


class PageServer(socketserver.ThreadingTCPServer):
    """The page's HTTP server.

    Threads answer the requests, one at a time. Slow work is left to the thread that calls `run`, and holds up none.
    """

    daemon_threads = True
    # On Windows this would let another process take the port.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, port: int, page: str) -> None:
        """`page` names the HTML file of this package that it serves."""
        self.assets = {"/": (page, "text/html"), **_ASSETS}
        try:
            super().__init__((_HOST, port), _Handler)
        except (OSError, OverflowError) as error:
            raise UnavailableError(f"cannot listen on port {port} ({error}); give another --port, or none") from None
        self.token = secrets.token_urlsafe(24)
        # Other users of the machine can read a browser's command line, so what it gets there works only once.
        self._launch_path = f"/{secrets.token_urlsafe(24)}"
        self._launch = threading.Lock()
        self.host = f"{_HOST}:{self.server_address[1]}".removesuffix(":80")
        self._answering = threading.Lock()
        self._may_have_work = threading.Event()
        self._is_stopped = False
        self._working_thread: threading.Thread | None = None

    @property
    def url(self) -> str:
        """The page's address. A browser sends the part after # to no one."""
        return f"http://{self.host}/#{self.token}"

    @property
    def launch_url(self) -> str:
        """An address that leads to the page the first time that it is opened."""
        return f"http://{self.host}{self._launch_path}"

    def take_launch(self, path: str) -> bool:
        """Whether this is the path of `launch_url`, and its first use."""
        return path.isascii() and secrets.compare_digest(path, self._launch_path) and self._launch.acquire(False)

    def show(
        self,
        answer: Callable[[_Message], _Message],
        work: Callable[[], None] = lambda: None,
        open_browser: bool = True,
        is_quiet: bool = False,
    ) -> None:
        """Print the address, on standard error if it `is_quiet`, open the page, and `run`."""
        stream = sys.stderr if is_quiet else sys.stdout
        # Not `say`, which might take our address for a service's and hide it.
        print(f"label at {self.url}", file=stream, flush=True)
        say("each step is saved at once; Finish on the page or Ctrl-C here ends, and the same command goes on", stream)
        if open_browser:
            # A browser in the terminal would not return.
            threading.Thread(target=webbrowser.open, args=(self.launch_url,), daemon=True).start()
        self.run(answer, work)

    def run(self, answer: Callable[[_Message], _Message], work: Callable[[], None]) -> None:
        """Answer until the page says to stop, which may raise KeyboardInterrupt, and call `work` after requests.

        `work` runs in this thread, so a retriever is called in the thread that made it, as SQLite asks.
        """
        self._answer = answer
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        try:
            while not self._is_stopped:
                # Without a timeout, Windows would not deliver Ctrl-C.
                if self._may_have_work.wait(0.5) and not self._is_stopped:
                    self._may_have_work.clear()
                    self._working_thread = threading.current_thread()
                    work()
                    self._working_thread = None
        finally:
            # This waits for any save that has begun.
            with self._answering:
                self._is_stopped = True
            self.shutdown()

    def answer(self, request: _Message) -> _Message:
        """The reply to a request of the page."""
        with self._answering:
            if self._is_stopped:
                return {"error": "rag-cases has ended"}
            try:
                return self._answer(request)
            except Exception as error:
                warn(describe(error))
                return {"error": describe(error)}
            finally:
                self._may_have_work.set()

    def stop(self) -> None:
        """End `run`. Work that is under way is interrupted as by Ctrl-C, where the system can do that."""
        main = threading.main_thread()
        with self._answering:
            if not self._is_stopped and self._working_thread is main and main.ident and sys.platform != "win32":
                signal.pthread_kill(main.ident, signal.SIGINT)
            self._is_stopped = True
        self._may_have_work.set()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Print the error, unless the page was merely closed in mid-request."""
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = 30

    def do_GET(self) -> None:
        """Serve the page's own files, which contain nothing of the user's."""
        if self.headers.get_all("Host") != [self.server.host]:
            self._refuse(HTTPStatus.FORBIDDEN, "open the address that rag-cases printed")
        elif self.path == "/favicon.ico":
            self._send(HTTPStatus.NO_CONTENT, "text/plain", b"")
        elif self.path in self.server.assets:
            name, kind = self.server.assets[self.path]
            self._send(HTTPStatus.OK, kind, files(__package__).joinpath(name).read_bytes())
        elif self.server.take_launch(self.path):
            self.send_response(HTTPStatus.SEE_OTHER)
            self.send_header("Location", self.server.url)
            self.end_headers()
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "there is no such page; open the address that rag-cases printed")

    def do_POST(self) -> None:
        """Answer a request of the page."""
        request = self._read_request()
        if not self._is_from_the_page():
            self._refuse(HTTPStatus.FORBIDDEN, "this is not the page that rag-cases opened")
        elif self.path != "/api" or request is None:
            self._refuse(HTTPStatus.BAD_REQUEST, "the request cannot be read")
        elif request.get("action") == "ping":
            self._reply({})
        elif request.get("action") == "stop":
            self._reply({})
            self.server.stop()
        else:
            self._reply(self.server.answer(request))

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, since the terminal is for the person."""

    def _is_from_the_page(self) -> bool:
        host = self.server.host
        if self.headers.get_all("Host") != [host] or self.headers.get_all("Origin") != [f"http://{host}"]:
            return False
        token = self.headers.get("X-Token", "")
        return token.isascii() and secrets.compare_digest(token, self.server.token)

    def _read_request(self) -> _Message | None:
        try:
            length = int(self.headers.get("Content-Length", ""))
            if not 0 <= length <= _LARGEST_REQUEST:
                return None
            request = json.loads(self.rfile.read(length))
        except (ValueError, RecursionError):
            return None
        if not isinstance(request, dict):
            return None
        return request

    def _reply(self, message: _Message, status: HTTPStatus = HTTPStatus.OK) -> None:
        self._send(status, "application/json", json.dumps(message).encode())

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._reply({"error": reason}, status)

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", _POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Referrer-Policy", "same-origin")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)
