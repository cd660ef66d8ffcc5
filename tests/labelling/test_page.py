"""The labelling page in headless Chromium, by real keys, against a real process."""

import json
import signal
import subprocess
import sys

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from pytest_ragcheck.formats.case_files import read_cases

MARKUP = "😀 </span><img src=x onerror=\"document.title='run'\"><script>document.title='run'</script> &amp; <b>x</b>."
WINDOW = "A laptop can be returned within 30 days."
BOX = "The box must be whole."
POLICY = "Send any computer back inside a month."
CORPUS = [
    {"id": "r1", "doc": "<i>returns</i>", "title": MARKUP, "text": f"{MARKUP} {WINDOW} {BOX}"},
    {"id": "p1", "doc": "policy", "text": POLICY},
    {"id": "s1", "doc": "shipping", "text": "Express parcels arrive tomorrow."},
]
QUERIES = ["<u>laptop</u> returned?", "delivery speed", "cars", "hello"]
# SQLite refuses a call from any thread but the one that connected.
SEARCH = """
    import sqlite3
    db = sqlite3.connect(":memory:")
    def search(query, k):
        db.execute("SELECT 1")
        if query == "hello":
            raise ConnectionError("<b>the service is down</b>")
        return {"<u>laptop</u> returned?": ["r1", "p1"], "delivery speed": ["p1", "s1"]}.get(query, [])
"""
MAIN = "import sys; from pytest_ragcheck.cli.main import main; sys.exit(main())"


class Person:
    def __init__(self, browser, folder):
        self.browser = browser
        self.folder = folder
        self.processes = []

    def start(self, *argv):
        command = [sys.executable, "-c", MAIN, "label", *argv, "--no-browser"]
        # A shell's background job ignores Ctrl-C, and so would its children.
        restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
        process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, text=True, **restore)
        self.processes.append(process)
        self.url = next(line for line in process.stdout if line.startswith("label at ")).split()[-1]
        return process

    def open(self):
        self.browser.get("about:blank")
        self.browser.get(self.url)
        self.settle()

    def wait(self, condition):
        WebDriverWait(self.browser, 60, 0.02).until(lambda _: condition())

    def settle(self):
        self.wait(lambda: self.find("body[aria-busy=false]"))

    def press(self, *keys):
        ActionChains(self.browser, 0).send_keys(*keys).perform()
        self.settle()

    def find(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return "".join(each.text for each in self.find(selector))

    def saved(self):
        """The file's records, which must be valid cases."""
        path = self.folder / "rag/cases.jsonl"
        read_cases([path])
        return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


@pytest.fixture
def person(project, browser):
    project.write("corpus.jsonl", CORPUS)
    project.write("queries.txt", "\n".join(QUERIES))
    project.write("app.py", SEARCH)
    browser.set_window_size(1280, 720)
    person = Person(browser, project.path)
    yield person
    browser.get("about:blank")
    for process in person.processes:
        process.kill()
        process.communicate()


def test_labelling_by_keys_survives_a_kill(project, person, browser):
    argv = ("queries.txt", "--corpus", "corpus.jsonl", "--retriever", "app:search", "--out", "rag", "--origin", "logs")
    process = person.start(*argv)
    person.open()
    assert person.text("#query") == QUERIES[0]
    assert person.text(".current .text") == CORPUS[0]["text"]
    assert person.text(".current .text mark") == "laptopreturned"

    person.press(Keys.RIGHT, Keys.RIGHT, "y")
    sentence = {"doc": "<i>returns</i>", "quote": WINDOW}
    assert person.saved() == [{"query": QUERIES[0], "gold": [sentence], "origin": "logs"}]
    assert person.text(".quoted").strip() == WINDOW
    assert person.find("main :is(img, script, i, u, b), header u, #answers i") == []
    person.press("j", "a")
    policy = {"doc": "policy", "quote": POLICY}
    assert person.saved()[0]["gold"] == [sentence, policy]
    person.press("z", "y", Keys.ENTER)
    assert person.saved()[0]["gold"] == [{"any": [sentence, policy]}]
    assert (person.text("#query"), person.text("#tally")) == (QUERIES[1], "1 done")
    assert browser.get_log("browser") == []
    assert browser.title != "run"

    before = person.saved()
    process.kill()
    process.wait()
    person.wait(lambda: "server is gone" in person.text("#alarm"))
    person.press("y")
    assert person.text("#status").startswith("Not saved")

    # The old page finds a server at its address again, and is refused.
    process = person.start(*argv, "--port", person.url.split(":")[2].split("/")[0])
    person.press("u")
    assert "cannot save" in person.text("#alarm")
    assert person.saved() == before

    person.open()
    assert person.text("#query") == QUERIES[1]
    person.press("/express parcels and dud", Keys.ENTER)
    person.press("y")
    assert person.saved()[1]["gold"] == [{"doc": "shipping", "quote": CORPUS[2]["text"]}]
    person.press(Keys.ESCAPE)
    assert person.text(".card:nth-child(2).marked .text") == CORPUS[2]["text"]
    person.press(Keys.ENTER)
    person.press("e", " for sale", Keys.ENTER)
    person.press("u")
    assert (person.saved()[2]["query"], person.saved()[2]["unanswerable"]) == ("cars for sale", True)
    assert "<b>the service is down</b>" in person.text("#failure")
    person.press("u")
    assert person.text("#status").startswith("Not saved")
    person.press("d")
    assert len(person.saved()) == 3
    assert "pytest --rag-cases=rag" in person.text("#finished")
    person.press("q")
    assert "Finished" in person.text("#alarm")
    assert "4 of 4 queries done" in process.communicate(timeout=60)[0]
    assert process.returncode == 0
    assert project.run("--rag-gate=logs: R@5 >= 1", "-m", "not rag_health", cases="rag").code == 0
    browser.get_log("browser")


def test_a_miss_is_reviewed_with_shift_and_the_mouse_and_a_failed_save_shows(project, person, browser):
    project.write("rag/ragcheck.toml", 'retriever = "app:search"\ncorpus = "../corpus.jsonl"')
    project.write("rag/cases.jsonl", [{"question": QUERIES[0], "expected_ids": "s1"}])
    process = person.start("rag")
    person.open()
    person.press("j", Keys.LEFT)
    ActionChains(browser, 0).key_down(Keys.SHIFT).send_keys(Keys.LEFT).key_up(Keys.SHIFT).perform()
    person.press("y")
    assert person.saved()[0]["expected_ids"] == [{"any": ["s1", {"doc": "<i>returns</i>", "quote": f"{WINDOW} {BOX}"}]}]

    first, last = person.find(".current .text mark")
    ActionChains(browser, 0).click_and_hold(first).move_to_element(last).release().perform()
    person.press("y")
    assert person.saved()[0]["expected_ids"][0]["any"][1]["quote"] == "laptop can be returned"

    broken = project.write("rag/cases.jsonl", "<<<<<<< HEAD\n")
    person.press("x")
    assert person.text("#status").startswith("Not saved: rag/cases.jsonl")
    assert broken.read_text() == "<<<<<<< HEAD\n"
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0


SLOW_SEARCH = """
    import os, time
    def search(query, k):
        while query == "delivery speed" and not os.path.exists("answer"):
            time.sleep(0.01)
        return ["p1"]
"""


def test_letters_that_are_typed_as_the_next_query_arrives_are_no_steps(project, person, browser):
    project.write("app.py", SLOW_SEARCH)
    person.start("queries.txt", "--corpus", "corpus.jsonl", "--retriever", "app:search")
    person.open()
    person.press("y")
    before = person.saved()
    ActionChains(browser, 0).send_keys(Keys.ENTER, "e", " on a ").perform()
    project.write("answer", "")
    person.settle()
    person.press("sunday", Keys.ENTER)
    assert person.saved() == before
    assert (person.text("#query"), person.text("#tally")) == (QUERIES[1], "1 done")
    assert person.text("#status").startswith("Not saved")
