"""A busy service is asked again, if the user says so."""

import asyncio
import json
import os
import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.features.health.feature import CHECKS
from pytest_ragcheck.retrievers import retries

from project import NO_HEALTH, XDIST, case

CASES = [case(f"q{n}") for n in range(3)]
QUERY = "is HTTP 429 a rate limit or too many requests"


class RateLimitError(Exception):
    pass


class Service(BaseHTTPRequestHandler):
    """Answers each query's first two requests with the server's fault: a status, "drop", "cut" or "silence"."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.close_connection = True
        self.server.asked[self.path] += 1
        fault = self.server.fault if self.server.asked[self.path] <= 2 else 200
        if fault == "silence":
            # Until the client hangs up.
            self.rfile.read()
        if fault in ("drop", "silence"):
            return
        # As services do, it quotes the query in its complaint.
        body = json.dumps({"message": QUERY, "__type": self.server.aws_code, "data": []}).encode()
        self.send_response_only(200 if fault == "cut" else fault, QUERY)
        self.send_header("Date", "Wed, 21 Oct 2015 07:28:00 GMT")
        self.send_header("Retry-After", self.server.retry_after)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:5] if fault == "cut" else body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.asked = Counter()
        server.retry_after = "7"
        server.aws_code = "Failure"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def waits(monkeypatch):
    """The waits, which take no time."""
    seconds = []
    monkeypatch.setattr(retries, "sleep", seconds.append)
    return seconds


def run(search, cases=CASES, **settings):
    return evaluate(cases, search, health={"off": list(CHECKS)}, **settings)


def by_urllib(url, timeout):
    with build_opener(ProxyHandler({})).open(url, timeout=timeout) as response:
        response.read()


def by_requests(url, timeout):
    import requests

    with requests.Session() as session:
        session.trust_env = False
        session.get(url, timeout=timeout).raise_for_status()


def by_httpx(url, timeout):
    import httpx

    httpx.get(url, trust_env=False, verify=False, timeout=timeout).raise_for_status()


def by_aiohttp(url, timeout):
    import aiohttp

    async def post():
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(sock_read=timeout)) as session:
            # It would itself repeat a GET whose connection was dropped.
            response = await session.post(url, raise_for_status=True)
            await response.read()

    asyncio.run(post())


def by_openai(url, timeout):
    import openai

    transport = openai.DefaultHttpxClient(trust_env=False, verify=False)
    with openai.OpenAI(base_url=url, api_key="dummy", max_retries=0, timeout=timeout, http_client=transport) as client:
        client.models.list()


def by_botocore(url, timeout):
    import botocore.config
    import botocore.session

    session = botocore.session.Session()
    for file in ("config_file", "credentials_file"):
        session.set_config_variable(file, os.devnull)
    session.set_credentials("dummy", "dummy")
    once = {"total_max_attempts": 1}
    config = botocore.config.Config(retries=once, proxies={}, read_timeout=timeout, defaults_mode="legacy")
    with closing(session.create_client("kendra", "us-east-1", endpoint_url=url, config=config)) as client:
        client.retrieve(IndexId="0" * 36, QueryText=QUERY)


CLIENTS = [
    by_urllib,
    *(pytest.param(client, marks=pytest.mark.extras) for client in (by_requests, by_httpx)),
    *(pytest.param(client, marks=pytest.mark.slow) for client in (by_aiohttp, by_openai, by_botocore)),
]


def ask(client, port, timeout=60):
    def search(query, k):
        client(f"http://127.0.0.1:{port}/{query}", timeout)
        return ["a"]

    return run(search, CASES[:1], retries=2)


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(("status", "retried"), [(429, 2), (502, 2), (503, 2), (400, 0), (401, 0), (500, 0)])
def test_the_status_decides_and_not_the_message(service, waits, client, status, retried):
    service.fault = status
    report = ask(client, service.server_port)
    assert (report.passed, report.retries, waits) == (retried > 0, retried, [7] * retried)
    assert ("2 retries after a rate limit" in str(report)) == (retried > 0)


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("fault", ["drop", "cut"])
def test_a_broken_connection_is_retried(service, waits, client, fault):
    service.fault = fault
    report = ask(client, service.server_port)
    assert (report.passed, report.retries) == (True, 2)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_refused_connection_is_retried(waits, client):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        report = ask(client, not_listening.getsockname()[1])
    assert (report.passed, report.retries) == (False, 2)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_clients_timeout_is_not_retried(service, waits, client):
    service.fault = "silence"
    report = ask(client, service.server_port, timeout=0.05)
    assert (report.passed, report.retries) == (False, 0)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_date_to_retry_after_is_by_the_servers_clock(service, waits, client):
    service.fault = 503
    service.retry_after = "Wed, 21 Oct 2015 07:28:30 GMT"
    assert (ask(client, service.server_port).passed, waits) == (True, [30, 30])


@pytest.mark.parametrize("value", ["soon", "-1", "Wed, 21 Oct 2015 07:00:00 GMT", "Wed, 99 Oct 99999 07:00:00 GMT"])
def test_a_retry_after_that_is_past_or_unreadable_leaves_the_usual_wait(service, waits, value):
    service.fault = 503
    service.retry_after = value
    assert ask(by_urllib, service.server_port).passed
    assert 0.5 <= waits[0] < 1 <= waits[1] < 2


@pytest.mark.slow
@pytest.mark.parametrize("code", ["ThrottlingException", "ProvisionedThroughputExceededException"])
def test_aws_throttles_with_the_status_400(service, waits, code):
    service.fault = 400
    service.aws_code = code
    assert ask(by_botocore, service.server_port).retries == 2


@pytest.mark.slow
@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("status", "retried"),
    [("UNAVAILABLE", 2), ("RESOURCE_EXHAUSTED", 2), ("INVALID_ARGUMENT", 0), ("DEADLINE_EXCEEDED", 0)],
)
def test_grpc(waits, status, retried, is_async):
    import grpc

    asked = []

    def answer(request, context):
        asked.append(request)
        if len(asked) <= 2:
            context.abort(grpc.StatusCode[status], "no" if retried else QUERY)
        return b"a"

    methods = {"Find": grpc.unary_unary_rpc_method_handler(answer)}
    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("Search", methods)])
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    direct = [("grpc.enable_http_proxy", 0)]

    def search(query, k):
        with grpc.insecure_channel(address, direct) as channel:
            return [channel.unary_unary("/Search/Find")(query.encode()).decode()]

    async def search_async(query, k):
        async with grpc.aio.insecure_channel(address, direct) as channel:
            return [(await channel.unary_unary("/Search/Find")(query.encode())).decode()]

    server.start()
    try:
        report = run(search_async if is_async else search, CASES[:1], retries=2)
    finally:
        server.stop(None).wait()
    assert (report.passed, report.retries) == (retried > 0, retried)


def failing(times, error):
    asked = Counter()

    def search(query, k):
        asked[query] += 1
        if asked[query] <= times:
            raise error
        return ["a"]

    return search


def test_nothing_is_retried_unless_that_is_asked_for(waits):
    report = run(failing(1, RateLimitError()))
    assert (report.passed, report.retries, waits) == (False, 0, [])


def test_an_error_that_outlasts_the_retries_is_still_an_error(waits):
    report = run(failing(4, RateLimitError()), CASES[:1], retries=3, gates=["R@1 >= 0"])
    assert (report.passed, report.cases[0].status, report.retries) == (False, "error", 3)
    assert 0.5 <= waits[0] < 1 <= waits[1] < 2 <= waits[2]


@pytest.mark.parametrize(
    "error", [KeyError(QUERY), ValueError(QUERY), ExceptionGroup("", [ConnectionError(), KeyError()])], ids=repr
)
def test_a_bug_is_not_retried(waits, error):
    assert (run(failing(1, error), retries=3).passed, waits) == (False, [])


def test_a_wrapped_error_is_retried(waits):
    error = RuntimeError("the component failed")
    error.__cause__ = ConnectionResetError()
    assert run(failing(1, error), retries=1).passed


def test_the_errors_of_a_task_group_are_retried(waits):
    error = RateLimitError()
    error.retry_after = 9
    assert (run(failing(1, ExceptionGroup("", [error, ConnectionError()])), CASES[:1], retries=1).passed, waits) == (
        True,
        [9],
    )


def test_a_service_that_goes_down_is_not_waited_for_at_every_case(waits):
    def search(query, k):
        if query != "q0":
            raise ConnectionRefusedError
        return ["a"]

    report = run(search, [case(f"q{n}") for n in range(50)], retries=2)
    assert (report.cohorts["all"].errors, report.retries) == (49, 10)


@pytest.mark.parametrize(("times", "passed"), [(1, True), (9, False)])
def test_a_batch_is_retried_whole(waits, times, passed):
    sizes = []

    class Mine:
        async def search_batch(self, queries, k):
            sizes.append(len(queries))
            if len(sizes) <= times:
                raise RateLimitError
            return [["a"]] * len(queries)

    assert (run(Mine, retries=1).passed, sizes) == (passed, [3, 3])


@pytest.mark.slow
@pytest.mark.parametrize("how", [(), XDIST], ids=str)
def test_the_summary_counts_the_retries_of_every_worker(project, how):
    code = """
        asked = set()
        def search(query, k):
            if query not in asked:
                asked.add(query)
                raise ConnectionError
            return ["a"]
    """
    project.suite(CASES, code=code)
    result = project.run("--rag-retries=1", *NO_HEALTH, *how)
    assert (result.code, result.report["retries"], "3 retries" in result.text) == (0, 3, True)
