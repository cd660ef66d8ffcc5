"""A retriever behind a URL.

Each search is one request, and its reply must be JSON with a 2xx status. A failure ends with a curl line that repeats
the request, and reads its secrets from the environment as we did.
"""

import json
import re
import secrets
import shlex
import ssl
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx

from ...core.errors import BadValueError
from ...core.hits import Response
from ...core.redaction import hides_passages
from ...core.wording import HIDDEN
from ...settings.options import format_value
from ...settings.services import Http
from ...settings.templates import ABSENT, Lookup, Variable, filled, filled_text, parts_of
from ...settings.values import Settings
from ..executors import CallTimeout, within
from ..responses import read_response
from ..retries import with_causes
from .base import MOST_BYTES, TOO_LARGE, Pool, ServiceError, ServiceRetriever, json_or

_OUR_HEADERS = {"accept": "application/json", "user-agent": "pytest-ragcheck"}
_MOST_REDIRECTS = 5
# Servers drop an idle connection after as little as two seconds, and a request that is sent just then would fail.
_LIMITS = httpx.Limits(keepalive_expiry=1)
# Stands on both sides of a variable's name while a curl line is made. No escaping changes it, and no query has it.
_MARK = f"x{secrets.token_hex(8)}x"


class _Message(NamedTuple):
    """A request, filled in."""

    url: str
    headers: dict[str, str]
    body: str | None


class HttpRetriever(ServiceRetriever):
    """Sends each search to a URL, over connections that are kept open."""

    def __init__(self, service: Http, settings: Settings) -> None:
        super().__init__(service, settings)
        self._service = service
        self._is_timed = bool(settings.timeout)
        check_url(self._filled(dict.fromkeys(service.placeholders, "0"), self._values.__getitem__).url, service.url)
        # One client for each call in flight: the pool of a shared one takes time by the square of its connections.
        self._clients = Pool(partial(httpx.Client, verify=httpx.create_ssl_context(), limits=_LIMITS))

    def close(self) -> None:
        """Close the connections."""
        for client in self._clients.drain():
            client.close()

    def _search(self, values: Mapping[str, Any]) -> Response:
        message = self._filled(values, self._values.__getitem__)
        try:
            # Only a thread can keep to a limit exactly, and starting one slows each request.
            reply = within(self._timeout, partial(self._ask, message)) if self._is_timed else self._ask(message)
        except ServiceError as error:
            error.args = (f"{error}\n{self._curl(values)}",)
            raise
        except (CallTimeout, httpx.TimeoutException):
            raise ServiceError(self._no_answer(), self._curl(values)) from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise ServiceError(failed_request(error), self._curl(values)) from error
        response = read_response(reply, values["k"], self._paths)
        return replace(response, error=f"{response.error}\n{self._curl(values)}") if response.error else response

    def _ask(self, message: _Message) -> Any:
        """The JSON of the reply."""
        headers = _OUR_HEADERS | {name.lower(): value for name, value in message.headers.items()}
        request = httpx.Request(
            self._service.method,
            message.url,
            headers={name.encode(): value.encode() for name, value in headers.items()},
            content=message.body,
            extensions={"timeout": httpx.Timeout(self._timeout).as_dict()},
        )
        deadline = time.monotonic() + self._timeout
        with self._clients.borrowed() as client:
            for _ in range(_MOST_REDIRECTS + 1):
                reply = client.send(request, stream=True)
                body = _read(reply, deadline)
                if reply.next_request is None or not _is_the_same_service(request, reply.next_request):
                    break
                request = reply.next_request
        status = f"the service answered {reply.status_code} {reply.reason_phrase}".rstrip()
        if reply.next_request is not None:
            target = reply.next_request.url.copy_with(query=None, userinfo=b"")
            target_text = HIDDEN if hides_passages() else str(target)
            raise ServiceError(f"{status}, to {target_text}, which is not followed; if the search is there, name it")
        if not reply.is_success:
            said = f": {self._shown(body)}" if body.strip() else ""
            raise ServiceError(status + said, status_code=reply.status_code, headers=reply.headers)
        value = json_or(body, ABSENT)
        if value is ABSENT:
            raise ServiceError(f"{status}, with a body that is no JSON: {self._shown(body) or 'it is empty'}")
        return value

    def _filled(self, values: Mapping[str, Any], lookup: Lookup) -> _Message:
        service = self._service
        headers = {name: filled_text(text, values, lookup) for name, text in service.headers.items()}
        headers = {name: text for name, text in headers.items() if text is not ABSENT}
        body = None
        if service.body is not None:
            value = filled(service.body, values, lookup)
            body = json.dumps({} if value is ABSENT else value, default=str)
            if "content-type" not in map(str.lower, headers):
                headers["Content-Type"] = "application/json"
        return _Message(_url(service, values, lookup), headers, body)

    def _curl(self, values: Mapping[str, Any]) -> str:
        """The command that makes the same request."""
        if hides_passages():
            # A probe's query is made of a passage's words.
            values = {**values, "query": "QUERY"}
        message = self._filled(values, lambda variable: f"{_MARK}{_reference(variable).encode().hex()}{_MARK}")
        words = ["curl"]
        if re.search(r"[\[\]{}]", message.url):
            words.append("--globoff")
        if self._service.method != ("GET" if message.body is None else "POST"):
            words += ["-X", self._service.method]
        words.append(message.url)
        for name, value in message.headers.items():
            words += ["-H", f"{name}: {value}"]
        if message.body is not None:
            words += ["--data-raw", message.body]
        return " ".join(map(_shell_word, words))


def check_url(url: str, template: str) -> None:
    """Raise InputError unless a request can be sent to the URL. The message has only its template."""
    try:
        parsed = httpx.URL(url)
        is_sound = parsed.scheme in ("http", "https") and bool(parsed.host) and (parsed.port or 0) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        is_sound = False
    if not is_sound or "#" in url:
        raise BadValueError(f"{template} does not give a URL of the form http://HOST:PORT/PATH; check it")


def failed_request(error: BaseException) -> str:
    """What went wrong with a request that got no whole reply. The MCP SDK's client has the same classes of error."""
    causes = list(with_causes(error, []))
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            remedy = "if your own authority signed it, name that one's certificate in SSL_CERT_FILE"
            return f"the service's certificate is not trusted ({cause.verify_message}); {remedy}"
    name = type(error).__name__
    if name == "ConnectError":
        return f"cannot connect to the service ({causes[-1]}); check that it is running at that address"
    if name in ("ReadError", "WriteError", "RemoteProtocolError"):
        return f"the connection broke before the reply was complete ({str(error) or name}); see the service's log"
    return f"the request failed: {name}: {HIDDEN if hides_passages() else error}"


def _read(reply: httpx.Response, deadline: float) -> bytes:
    body = bytearray()
    for chunk in reply.iter_bytes():
        body += chunk
        if len(body) > MOST_BYTES:
            raise ServiceError(TOO_LARGE)
        # httpx limits only the wait for each chunk.
        if time.monotonic() > deadline:
            raise CallTimeout
    return bytes(body)


def _is_the_same_service(request: httpx.Request, redirected: httpx.Request) -> bool:
    """Whether a redirect keeps the method, the host and the port, so that the headers and the query may follow it."""
    old, new = request.url, redirected.url
    is_as_secure = new.scheme == old.scheme or (new.scheme == "https" and new.port is None)
    return redirected.method == request.method and (new.host, new.port) == (old.host, old.port) and is_as_secure


def _url(service: Http, values: Mapping[str, Any], lookup: Lookup) -> str:
    """The URL with its parameters. A variable before the ? is a part of the address, and so is not escaped."""
    address, _, query = service.url.partition("?")
    url = filled_text(address, values, lookup, _escaped)
    if url is ABSENT:
        raise ServiceError(f"this search has no value for a placeholder in {address}; give every case one")
    parameters = []
    for parameter in filter(None, query.split("&")):
        name, _, template = parameter.partition("=")
        if len(parts_of(template)) == 1 and not isinstance(parts_of(template)[0], str):
            parameters += _parameters(name, filled(template, values, lookup))
        else:
            parameters.append(filled_text(parameter, values, lambda variable: _escaped(lookup(variable)), _escaped))
    for name, template in service.params.items():
        parameters += _parameters(_escaped(name), filled(template, values, lookup))
    query = "&".join(parameter for parameter in parameters if parameter is not ABSENT)
    if not query:
        return str(url)
    return f"{url}{'&' if '?' in url else '?'}{query}"


def _parameters(name: str, value: Any) -> list[str]:
    """NAME=VALUE, once for each item of a list."""
    items = value if isinstance(value, list | tuple) else [value]
    return [f"{name}={_escaped(format_value(item))}" for item in items if item is not ABSENT and item is not None]


def _escaped(text: str) -> str:
    # In a path, these would be the folder and its parent.
    return "%2E" * len(text) if text in (".", "..") else quote(text, safe="", errors="surrogatepass")


def _reference(variable: Variable) -> str:
    return f"${{{variable.name}}}" if variable.default is None else f"${{{variable.name}:-{variable.default}}}"


def _shell_word(word: str) -> str:
    """The word quoted for a shell, which expands the marked variables in it and nothing else."""
    if _MARK not in word:
        return shlex.quote(word)
    parts = word.split(_MARK)
    # Inside double quotes nothing escapes the ! of the shell's history.
    parts[::2] = [re.sub(r'([\\"$`])', r"\\\1", text).replace("!", "\"'!'\"") for text in parts[::2]]
    parts[1::2] = [bytes.fromhex(reference).decode() for reference in parts[1::2]]
    return f'"{"".join(parts)}"'
