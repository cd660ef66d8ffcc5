"""The labelling page in headless Chromium, by real keys and clicks, against a real process."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from pytest_ragcheck.core.files import locked
from pytest_ragcheck.readers.case_files import read_cases

pytestmark = pytest.mark.extras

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
MAIN = "import sys; from pytest_ragcheck.tools.main import main; sys.exit(main())"
HOLD_TIMERS = """
    const [set, clear, held] = [setTimeout, clearTimeout, new Set()];
    window.setTimeout = (work) => (held.add(work), work);
    window.clearTimeout = (timer) => held.delete(timer) || clear(timer);
    window.releaseTimers = () => {
        Object.assign(window, { setTimeout: set, clearTimeout: clear });
        held.forEach((work) => work());
    };
"""
LOG = ("queries.txt", "--corpus", "corpus.jsonl", "--retriever", "app:search")


class Person:
    def __init__(self, browser, folder):
        self.browser = browser
        self.folder = folder
        self.processes = []

    def start(self, *argv, in_browser=False):
        command = [sys.executable, "-c", MAIN, "label", *argv, *([] if in_browser else ["--no-browser"])]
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

    def button(self, key):
        return self.find(f"button[data-key={key}]")[0]

    def click(self, key):
        self.button(key).click()
        self.settle()

    def actions(self):
        return ActionChains(self.browser, 0)

    @contextmanager
    def in_an_instant(self):
        """Holds the page's timers, so that what is done here is quick however slow the machine is."""
        self.browser.execute_script(HOLD_TIMERS)
        yield
        self.browser.execute_script("releaseTimers()")
        self.settle()

    def see(self, query):
        self.wait(lambda: self.text("#query") == query)

    def find(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return "".join(each.text for each in self.find(selector))

    def saved(self):
        """The file's records, which must be valid cases, without their ids."""
        path = self.folder / "rag/cases.jsonl"
        if not path.exists():
            return []
        read_cases([path])
        records = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
        return [{name: value for name, value in record.items() if name != "id"} for record in records]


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


def test_the_address_that_a_browser_is_started_with_opens_the_page(project, person, browser, monkeypatch):
    fifo = project.path / "address"
    os.mkfifo(fifo)
    monkeypatch.setenv("BROWSER", f"sh -c 'echo %s > {fifo}'")
    person.start(*LOG, in_browser=True)
    printed, person.url = person.url, fifo.read_text().strip()
    assert printed.partition("#")[2] not in person.url
    person.open()
    assert person.text("#query") == QUERIES[0]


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
    person.press(Keys.DOWN, "y")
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
    person.start(*LOG)
    person.open()
    person.press("y")
    before = person.saved()
    ActionChains(browser, 0).send_keys(Keys.ENTER, "e", " on a ").perform()
    project.write("answer", "")
    person.settle()
    person.press("sunday", Keys.ENTER)
    assert person.saved() == before
    assert (person.text("#query"), person.text("#tally")) == (QUERIES[1], "1 done")
    assert person.text("#ignored").startswith("Ignored")


def test_steps_that_are_begun_before_a_slow_retriever_answers_do_not_act_on_its_query(project, person):
    project.write("app.py", SLOW_SEARCH)
    person.start(*LOG)
    person.open()
    person.actions().send_keys("uyd").click(person.button("d")).click_and_hold(person.button("u")).perform()
    project.write("answer", "")
    person.settle()
    person.actions().release().perform()
    person.settle()
    assert person.saved() == [{"query": QUERIES[0], "unanswerable": True}]
    assert (person.text("#query"), person.text("#tally")) == (QUERIES[1], "1 done")


@pytest.fixture
def drafts(project, person):
    """Three drafts under review, the first on the page."""
    cases = [{"query": query, "gold": "s1", "origin": "model_drafted"} for query in QUERIES[:3]]
    project.write("rag/ragcheck.toml", 'retriever = "app:search"\ncorpus = "../corpus.jsonl"')
    project.write("rag/cases.jsonl", cases)
    person.start("rag", "--all", "--origin", "logs")
    person.open()
    return cases


@pytest.mark.parametrize("key", ["u", "d"])
def test_a_double_click_is_one_step_however_slow(person, browser, key):
    person.start(*LOG)
    person.open()
    box = person.button(key).rect
    for count in (1, 2):
        for kind in ("mousePressed", "mouseReleased"):
            event = {"type": kind, "x": box["x"] + 70, "y": box["y"] + 8, "button": "left", "clickCount": count}
            browser.execute_cdp_cmd("Input.dispatchMouseEvent", event)
        person.settle()
    assert (person.text("#query"), person.text("#tally")) == (QUERIES[1], "1 done")


@pytest.mark.parametrize("key", ["d", Keys.ENTER])
def test_a_key_that_is_pressed_twice_leaves_the_next_draft_alone(person, drafts, key):
    with person.in_an_instant():
        person.actions().send_keys(key).perform()
        person.see(QUERIES[1])
        person.actions().send_keys(key).perform()
    assert person.saved()[-2:] == drafts[1:]
    assert person.text("#ignored").startswith("Ignored")
    person.press(key)
    assert (person.text("#query"), person.text("#ignored")) == (QUERIES[2], "")


def test_enter_that_is_held_on_a_button_is_one_step(person, browser, drafts):
    person.press("ja")
    marked = person.saved()
    person.press("ja")
    assert drafts != marked != person.saved()
    browser.execute_script("arguments[0].focus()", person.button("z"))
    for repeat in (False, True):
        event = {"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13, "autoRepeat": repeat}
        browser.execute_cdp_cmd("Input.dispatchKeyEvent", event)
        person.settle()
    assert person.saved() == marked


def test_a_step_that_follows_a_reload_at_once_is_ignored(person, browser, drafts):
    script = browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": HOLD_TIMERS})
    browser.refresh()
    browser.execute_cdp_cmd("Page.removeScriptToEvaluateOnNewDocument", script)
    person.see(QUERIES[0])
    person.actions().send_keys("d").perform()
    browser.execute_script("releaseTimers()")
    person.settle()
    assert person.saved() == drafts


def test_a_click_does_not_accept_a_draft_while_its_query_is_being_reworded(person, drafts):
    person.press("e", " today")
    person.click("Enter")
    assert person.saved() == drafts
    with person.in_an_instant():
        person.actions().send_keys(Keys.ENTER).perform()
        person.see(f"{QUERIES[0]} today")
        person.actions().send_keys(Keys.ENTER, " and").perform()
    assert person.saved() == [drafts[0] | {"query": f"{QUERIES[0]} today"}, *drafts[1:]]


def test_a_second_x_does_not_remove_the_label_that_takes_the_place_of_a_stale_one(project, person):
    project.write("rag/ragcheck.toml", 'retriever = "app:search"\ncorpus = "../corpus.jsonl"')
    project.write("rag/cases.jsonl", [{"query": QUERIES[0], "gold": [{"quote": "gone words"}, "s1", "p1"]}])
    person.start("rag")
    person.open()
    person.press("xx")
    assert person.saved()[0]["gold"] == ["s1", "p1"]


def test_only_a_passage_that_is_on_screen_is_marked(project, person, browser):
    texts = [f"Cars of kind {number}. " + "They have four wheels and a roof. " * 14 for number in range(10)]
    project.write("corpus.jsonl", [{"id": f"c{number}", "text": text} for number, text in enumerate(texts)])
    project.write("queries.txt", "cars")
    person.start(*LOG)
    person.open()
    cards = person.find("#cards")[0]
    person.actions().scroll_from_origin(ScrollOrigin.from_element(cards), 0, 5000).perform()
    person.wait(lambda: cards.get_property("scrollTop") > 300)
    person.click("y")
    person.press("a")
    assert person.saved() == []
    assert "not all on screen" in person.text("#status")
    last = person.find(".text")[-1]
    last.click()
    text = last.text
    person.click("y")
    assert person.saved()[0]["gold"] == [{"quote": text.strip()}]


def test_a_passage_that_is_taller_than_the_list_can_be_marked(project, person):
    text = " ".join(f"Cars of kind {number} have wheels." for number in range(400))
    project.write("corpus.jsonl", [{"id": "c", "text": text}])
    project.write("queries.txt", "cars")
    person.start(*LOG)
    person.open()
    person.press("y", Keys.LEFT, "y")
    assert person.saved()[0]["gold"] == [{"quote": "Cars of kind 399 have wheels."}]


def test_words_that_are_selected_in_two_passages_mark_neither(person):
    person.start(*LOG)
    person.open()
    person.actions().click_and_hold(person.find(".text mark")[0]).move_to_element(person.find(".text")[1]).perform()
    person.actions().release().perform()
    person.click("y")
    assert person.saved() == []
    assert "select again" in person.text("#status")


def test_a_mark_that_waits_its_turn_keeps_the_passage_that_it_was_pressed_on(project, person):
    person.start(*LOG)
    person.open()
    with locked(project.path / "rag/cases.jsonl"):
        first, second = person.find(".text")
        person.actions().send_keys(Keys.LEFT, "y").click(second).send_keys("y").click(first).perform()
    person.settle()
    assert [each["quote"] for each in person.saved()[0]["gold"][0]["any"]] == [BOX, POLICY]


@pytest.mark.parametrize("argv", [LOG, ("queries.txt", "--retriever", "app:search")], ids=["corpus", "no corpus"])
def test_letters_after_a_search_go_on_with_the_search(person, argv):
    person.start(*argv)
    person.open()
    person.press("/parcels", Keys.ENTER)
    person.press(" and duty")
    assert (person.saved(), person.text("#tally")) == ([], "0 done")
    assert person.find("#search")[0].get_property("value") == "parcels and duty"
    person.press(Keys.ESCAPE)
    assert person.text("#listing") == "2 passages"


def test_the_button_says_whether_a_selection_adds_a_label_or_narrows_one(person):
    person.start(*LOG)
    person.open()
    person.press("y", Keys.LEFT)
    narrowing = person.text("#yes")
    person.click("y")
    person.press(Keys.RIGHT, Keys.RIGHT)
    adding = person.text("#yes")
    person.click("y")
    assert [each["quote"] for each in person.saved()[0]["gold"][0].get("any", [])] == [BOX, WINDOW]
    assert (narrowing, adding) == ("narrow the label to this", "this answers too")
    person.press(Keys.LEFT, "xx")
    assert person.saved()[0]["gold"] == [{"doc": "<i>returns</i>", "quote": WINDOW}]


def test_undo_takes_back_the_tabs_own_step_even_after_a_reload(person, browser, drafts):
    first = browser.current_window_handle
    person.press("d")
    browser.refresh()
    person.settle()
    # As with a duplicated tab, this one gets a copy of the first's storage.
    browser.execute_script("open(location.href)")
    (second,) = set(browser.window_handles) - {first}
    browser.switch_to.window(second)
    try:
        person.settle()
        person.press("z")
        assert person.saved() == drafts[1:]
        person.press("d")
    finally:
        browser.close()
        browser.switch_to.window(first)
    person.press("z")
    assert person.saved() == [drafts[0], drafts[2]]


def test_a_query_that_is_edited_on_disk_is_shown_and_stays_one_case(project, person):
    person.start(*LOG)
    person.open()
    person.press("y")
    path = project.path / "rag/cases.jsonl"
    path.write_text(path.read_text("utf-8").replace(QUERIES[0], "computer"), "utf-8")
    person.press("j", "y")
    assert person.text("#status").startswith("Not saved")
    person.press("j", "y")
    (case,) = person.saved()
    assert (person.text("#query"), case["query"]) == ("computer", "computer")
    assert case["gold"][0]["any"][1]["quote"] == POLICY
