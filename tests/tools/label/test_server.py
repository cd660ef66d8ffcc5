"""The guards of the page's server."""

import http.client
import json
import queue
import threading

import pytest

from pytest_ragcheck.core.errors import UnavailableError
from pytest_ragcheck.tools.label.server import PageServer

pytestmark = pytest.mark.slow


@pytest.fixture
def server():
    def answer(request):
        server.taken.append(request)
        return {"taken": len(server.taken)}

    def work():
        server.workers.put(threading.current_thread().name)
        server.released.wait()

    with PageServer(0, "page.html") as server:
        server.taken, server.workers, server.released = [], queue.SimpleQueue(), threading.Event()
        thread = threading.Thread(target=server.run, args=(answer, work), name="runner", daemon=True)
        thread.start()
        yield server
        assert ask(server, body='{"action": "stop"}')[0] == 200
        server.released.set()
        thread.join(30)
        assert not thread.is_alive()


def ask(server, method="POST", path="/api", body='{"action": "drop"}', **changed):
    headers = {"Host": server.host, "Origin": f"http://{server.host}", "X-Token": server.token} | changed
    connection = http.client.HTTPConnection(*server.server_address)
    connection.request(method, path, body, {name: value for name, value in headers.items() if value is not None})
    with connection.getresponse() as response:
        return response.status, response.headers, response.read().decode()


def test_only_the_page_is_heard(server):
    assert server.server_address[0] == "127.0.0.1"
    other = f"other.invalid:{server.server_address[1]}"
    for changed in [
        {"X-Token": None},
        {"X-Token": server.token[:-1]},
        {"X-Token": "é"},
        {"Origin": None},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": other},
        {"Host": other, "Origin": f"http://{other}"},
    ]:
        assert ask(server, **changed)[0] == 403
        assert ask(server, body='{"action": "stop"}', **changed)[0] == 403
    assert ask(server, "GET", "/", None, Host=other)[0] == 403
    assert [ask(server, body=body)[0] for body in ("", "[]", "{", "[" * 100_000)] == [400] * 4
    assert [ask(server, "GET", path, None)[0] for path in ("/api", "/server.py", "/../files.py")] == [404] * 3
    assert server.taken == []
    status, _, body = ask(server)
    assert (status, json.loads(body), server.taken) == (200, {"taken": 1}, [{"action": "drop"}])


def test_work_runs_in_the_callers_thread_and_holds_up_no_request(server):
    ask(server)
    assert server.workers.get(timeout=60) == "runner"
    assert json.loads(ask(server)[2]) == {"taken": 2}


def test_the_address_for_the_browser_has_no_token_and_works_once(server):
    path = server.launch_url.removeprefix(f"http://{server.host}")
    assert server.token not in path
    first, second = (ask(server, "GET", path, None) for _ in range(2))
    assert (first[0], first[1]["Location"]) == (303, server.url)
    assert (second[0], server.token in f"{second[1]}{second[2]}") == (404, False)


def test_the_page_holds_no_token_and_may_load_nothing_else(server):
    status, headers, body = ask(server, "GET", "/", None)
    assert status == 200
    assert server.token not in body
    assert headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert "unsafe" not in headers["Content-Security-Policy"]


def test_a_port_in_use_is_a_clear_error(server):
    with pytest.raises(UnavailableError, match="--port"):
        PageServer(server.server_address[1], "page.html")
