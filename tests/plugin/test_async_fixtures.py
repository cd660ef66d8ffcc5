"""A retriever whose aiohttp session was opened by an async fixture, on the event loop of a plugin."""

import pytest

from project import NO_HEALTH, XDIST, case

pytestmark = pytest.mark.slow

CASES = [case(f"q{n}") for n in range(4)]
# The server runs on the fixture's loop too.
CONFTEST = """
import asyncio, aiohttp, pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
{head}

@{decorator}
async def session({takes}):
    async def answer(request):
        if request.query["q"] == "hang":
            await asyncio.Event().wait()
        return web.json_response(["a"])

    app = web.Application()
    app.router.add_get("/", answer)
    async with TestServer(app, host="127.0.0.1") as server, aiohttp.ClientSession(server.make_url("/")) as session:
        yield session

@pytest.fixture
def rag_retriever(session):
    async def search(query, k):
        async with session.get("/", params={{"q": query}}) as response:
            return await response.json()
    return search
"""
ASYNCIO = {"head": "import pytest_asyncio", "decorator": "pytest_asyncio.fixture", "takes": ""}
PLAIN = {"head": "", "decorator": "pytest.fixture", "takes": ""}
BACKEND = "@pytest.fixture\ndef anyio_backend(): return 'asyncio'"
WAYS = {
    "pytest-asyncio": (ASYNCIO, ("-p", "asyncio")),
    "for the session": (
        {**ASYNCIO, "decorator": "pytest_asyncio.fixture(scope='session', loop_scope='session')"},
        ("-p", "asyncio"),
    ),
    "auto mode": (PLAIN, ("-p", "asyncio", "-o", "asyncio_mode=auto")),
    "anyio": ({**PLAIN, "head": BACKEND, "takes": "anyio_backend"}, ("-p", "anyio")),
}


def run(project, parts, *args, cases=CASES):
    project.write("cases.jsonl", cases)
    project.write("conftest.py", CONFTEST.format(**parts))
    return project.run(*args, apart=True, seconds=120)


@pytest.mark.parametrize("how", [(), ("--rag-concurrency=3", "--rag-timeout=60")], ids=str)
@pytest.mark.parametrize("way", WAYS)
def test_the_retriever_runs_on_the_fixtures_loop(project, way, how):
    parts, flags = WAYS[way]
    result = run(project, parts, *flags, *how, "-k", "test_case or repeatable")
    assert (result.code, result.mean("R@1"), result.items["test_health[repeatable]"]) == (0, 1, "passed"), result.text


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
def test_the_loop_is_handed_back_after_a_timeout(project, how):
    result = run(project, ASYNCIO, "-p", "asyncio", "--rag-timeout=2", *NO_HEALTH, *how, cases=[case("hang"), *CASES])
    assert (result.code, result.failed) == (1, {"test_case[hang]"}), result.text
    assert result.items["test_case[hang]"] == "failure"
    assert "no answer in 2 s" in result.messages["test_case[hang]"]


def test_an_async_test_takes_a_result_but_cannot_retrieve(project):
    tests = """
        import pytest
        pytestmark = pytest.mark.asyncio
        async def test_result(rag_result, session):
            assert rag_result.ids == await (await session.get("/?q=q")).json()
        async def test_more(rag_ablate):
            rag_ablate(k=1).mean("R@1")
    """
    project.write("test_own.py", tests)
    result = run(project, ASYNCIO, "-p", "asyncio", "test_own.py", *NO_HEALTH)
    assert (result.code, result.failed, result.items["test_result[q0]"]) == (1, {"test_more"}, "passed")
    assert "make that test a plain def" in result.messages["test_more"]


@pytest.mark.parametrize("takes", ["", "anyio_backend"])
def test_a_fixture_that_anyio_would_not_run_is_refused(project, takes):
    result = run(project, {**PLAIN, "takes": takes}, "-p", "anyio")
    result.assert_usage_error('define an anyio_backend fixture that returns "asyncio"')
