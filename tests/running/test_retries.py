"""A busy service is asked again, if the user says so."""

import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener

import httpx
import pytest
import requests

from pytest_ragcheck import evaluate
from pytest_ragcheck.checks.health import CHECKS
from pytest_ragcheck.running import retries

from project import NO_HEALTH, XDIST, case

CASES = [case(f"q{n}") for n in range(3)]


class RateLimitError(Exception):
    pass


class Service(BaseHTTPRequestHandler):
    """Answers each query's first two requests with the status that the server has."""

    def do_GET(self):
        self.server.asked[self.path] += 1
        self.send_response(self.server.status if self.server.asked[self.path] <= 2 else 200)
        self.send_header("Retry-After", "7")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.asked = Counter()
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


def by_requests(url):
    with requests.Session() as session:
        session.trust_env = False
        session.get(url).raise_for_status()


CLIENTS = {
    "urllib": lambda url: build_opener(ProxyHandler({})).open(url).close(),
    "requests": by_requests,
    "httpx": lambda url: httpx.get(url, trust_env=False, verify=False).raise_for_status(),
}


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(("status", "retried"), [(429, 6), (503, 6), (401, 0), (500, 0)])
def test_real_clients(service, waits, client, status, retried):
    def search(query, k):
        CLIENTS[client](f"http://127.0.0.1:{service.server_port}/{query}")
        return ["a"]

    service.status = status
    report = run(search, retries=2)
    assert (report.passed, report.retries, waits) == (retried > 0, retried, [7] * retried)
    assert ("6 retries after a rate limit" in str(report)) == (retried > 0)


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
    report = run(failing(4, RuntimeError("Too Many Requests")), CASES[:1], retries=3, gates=["R@1 >= 0"])
    assert (report.passed, report.cases[0].status, report.retries) == (False, "error", 3)
    assert 0.5 <= waits[0] < 1 <= waits[1] < 2 <= waits[2]


@pytest.mark.parametrize("error", [KeyError("what is the rate limit?"), ValueError("passage 429 is empty")], ids=repr)
def test_a_bug_is_not_retried(waits, error):
    assert (run(failing(1, error), retries=3).passed, waits) == (False, [])


def test_a_wrapped_error_is_retried(waits):
    error = RuntimeError("the component failed")
    error.__cause__ = ConnectionResetError()
    assert run(failing(1, error), retries=1).passed


def test_a_service_that_is_down_is_not_waited_for_at_every_case(waits):
    report = run(failing(99, ConnectionRefusedError()), [case(f"q{n}") for n in range(50)], retries=2)
    assert (report.cohorts["all"].errors, report.retries) == (50, 10)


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
