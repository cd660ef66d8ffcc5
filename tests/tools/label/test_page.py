"""The labelling page in headless Chromium, by real keys and clicks, against a real process."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from subprocess import PIPE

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
    import os, sqlite3
    db = sqlite3.connect(":memory:")
    def search(query, k):
        db.execute("SELECT 1")
        if query == "hello" and not os.path.exists("up"):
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
        process = subprocess.Popen(command, cwd=self.folder, stdin=PIPE, stdout=PIPE, text=True, **restore)
        self.processes.append(process)
        self.url = next(line for line in process.stdout if line.startswith("label at ")).split()[-1]
        return process

    def open(self):
        self.browser.get("about:blank")
        self.browser.get(self.url)
        self.settle()

    def wait(self, condition):
        WebDriverWait(self.browser, 60, 0.02).until(lambda _: condition())

    def settle(self, searching=False):
        self.wait(lambda: self.find(f"body:not(.busy) #cards[aria-busy={str(searching).lower()}]"))

    def press(self, *keys, searching=False):
        ActionChains(self.browser, 0).send_keys(*keys).perform()
        self.settle(searching)

    def button(self, action, passage=None):
        """The button that shows for an action: on the page, or on the passage that has these words."""
        within = self.browser if passage is None else self.card(passage)
        buttons = within.find_elements(By.CSS_SELECTOR, f"button[data-action={action}]")
        return next(button for button in buttons if button.is_displayed())

    def card(self, words):
        return self.browser.find_element(By.XPATH, f"//li[contains(., '{words}')]")

    def sentence(self, words):
        return self.browser.find_element(By.XPATH, f"//*[contains(@class, 'sentence')][contains(., '{words}')]")

    def click(self, action, passage=None, searching=False):
        self.button(action, passage).click()
        self.settle(searching)

    def enabled(self, selector):
        return [each.accessible_name for each in self.find(f"{selector} button:enabled") if each.is_displayed()]

    def selected(self):
        return self.browser.execute_script("return [...CSS.highlights.get('selected')].join('').trim()")

    def type(self, selector, text):
        (box,) = self.find(selector)
        box.click()
        box.send_keys(Keys.END, text)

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
        return re.sub("[\u2068\u2069]", "", "".join(each.text for each in self.find(selector)))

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
    browser.set_window_size(1280, 860)
    person = Person(browser, project.path)
    yield person
    browser.get("about:blank")
    # A page logs each request to a server that has ended, and other tests share the browser.
    browser.get_log("browser")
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
    assert person.find("footer u, footer i") == []
    person.press("j", "a")
    policy = {"doc": "policy", "quote": POLICY}
    assert person.saved()[0]["gold"] == [sentence, policy]
    person.press("z", "y", Keys.ENTER)
    assert person.saved()[0]["gold"] == [{"any": [sentence, policy]}]
    assert (person.text("#query"), person.text("#tally")) == (QUERIES[1], "1 done, 3 left")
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
    assert person.text("#advice").startswith("Every query is done")
    person.press("q", Keys.ESCAPE)
    assert (person.find("dialog[open]"), process.poll()) == ([], None)
    person.press("q", Keys.ENTER)
    assert "pytest --rag-cases=rag" in person.text("#alarm")
    assert "4 of 4 queries done" in process.communicate(timeout=60)[0]
    assert process.returncode == 0
    assert project.run("--rag-gate=logs: R@5 >= 1", "-m", "not rag_health", cases="rag").code == 0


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


def test_a_whole_session_by_mouse_alone(project, person, browser):
    process = person.start(*LOG)
    person.open()
    assert person.enabled("footer") == ["Back", "Skip", "Drop", "No answer"]
    assert person.enabled(".current") == ["This answers"]
    assert all(button.find_elements(By.TAG_NAME, "kbd") for button in person.find("button"))

    person.click("answers", POLICY)
    named = f"“Send any computer back inside a…” answers “{QUERIES[0]}”"
    assert person.text("[role=status] #status") == f"Saved: {named}"
    assert person.button("answers", POLICY).get_attribute("aria-pressed") == "true"
    person.click("undo")
    assert (person.text("#status"), person.saved()) == (f"Undone: {named}", [])

    person.sentence(BOX).click()
    person.click("clearSelection")
    assert person.selected() == ""
    person.sentence(WINDOW).click()
    person.click("answers", WINDOW)
    person.click("needed", POLICY)
    person.sentence(BOX).click()
    person.card(BOX).find_element(By.CSS_SELECTOR, "[data-number='2']").click()
    person.settle()
    person.click("unmark", POLICY)
    assert [entry["quote"] for entry in person.saved()[0]["gold"]] == [WINDOW, BOX]
    person.click("accept")

    person.click("skip")
    assert person.text("#position") == "Query 3 of 4"
    person.click("back")
    person.type("#search", "parcels")
    person.click("search")
    assert person.text("#listing") == "1 passage found"
    person.click("answers", "parcels")
    person.click("leaveSearch")
    assert person.text("#listing") == "2 passages"
    person.click("accept")

    person.click("reword")
    person.type("#wording", " to rent")
    person.click("cancelWording")
    person.click("reword")
    person.type("#wording", " for sale")
    person.click("saveWording")
    assert person.text("#status") == "Saved: “cars” is reworded to “cars for sale”"
    person.click("unanswerable")

    assert "No answer" not in person.enabled("footer")
    project.write("up", "")
    person.click("retry")
    assert (person.text("#failure"), "No answer" in person.enabled("footer")) == ("", True)
    person.click("finish")
    assert re.findall(r"\d+ of 4|rag/cases.jsonl|Left: 1", person.text("dialog")) == [
        "3 of 4",
        "rag/cases.jsonl",
        "Left: 1",
    ]
    person.click("keepLabelling")
    person.click("drop")
    assert person.find("#progress")[0].get_property("position") == 1
    assert browser.get_log("browser") == []
    person.click("finish")
    person.click("stop")
    assert "4 of 4 queries done" in process.communicate(timeout=60)[0]
    assert [case["query"] for case in person.saved()] == [*QUERIES[:2], "cars for sale"]


def test_a_reload_keeps_the_query_the_search_the_selection_and_what_was_typed(person, browser):
    person.start(*LOG)
    person.open()
    person.press("nn/computer back box", Keys.ENTER)
    person.press(" lid", Keys.DOWN, "j", Keys.LEFT, "e", " for sa")
    browser.refresh()
    person.settle()
    assert [each.get_property("value") for each in person.find("input")] == ["cars for sa", "computer back box lid"]
    assert (person.text("#listing"), person.selected()) == ("2 passages found", BOX)
    person.press(Keys.ESCAPE)
    person.press("y")
    (case,) = person.saved()
    assert (case["query"], case["gold"][0]["quote"]) == ("cars", BOX)


@pytest.mark.parametrize("key", [Keys.ENTER, Keys.SPACE], ids=["Enter", "Space"])
def test_a_key_on_a_button_that_has_the_focus_does_only_what_the_button_does(person, drafts, key):
    person.press("j", Keys.TAB)
    assert person.browser.switch_to.active_element.accessible_name == "This answers too"
    person.press(key)
    first, *others = person.saved()
    assert (len(first["gold"][0]["any"]), first["origin"], others) == (2, "model_drafted", drafts[1:])
    assert person.text("#query") == QUERIES[0]


def test_right_to_left_text_is_laid_out_so_and_a_phone_has_room_for_every_button(project, person, browser):
    hebrew = "iPhone אפשר להחזיר תוך חודש."
    project.write(
        "corpus.jsonl", [{"id": "h", "text": hebrew}, {"id": "e", "text": f"אפשר is a word. {'iPhone' * 40}"}]
    )
    project.write("queries.txt", "iPhone אפשר להחזיר?")
    person.start(*LOG)
    phone = {"width": 390, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        person.open()
        person.click("answers", hebrew)
        assert [each.value_of_css_property("direction") for each in person.find("h1, .text")] == ["rtl", "rtl", "ltr"]
        boxes = [button.rect for button in person.find("button") if button.is_displayed()]
        assert min(box["height"] for box in boxes) >= 44
        assert max(box["x"] + box["width"] for box in boxes) <= 390
        assert person.find("main")[0].get_property("scrollWidth") <= 390
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


# It holds the second query until something is written to the process.
SLOW_SEARCH = """
    import os, threading
    released = threading.Event()
    threading.Thread(target=lambda: (os.read(0, 1), released.set()), daemon=True).start()
    def search(query, k):
        if query == "delivery speed":
            print("held", flush=True)
            released.wait()
            return ["s1"]
        return ["p1"]
"""


@pytest.fixture
def held(project, person):
    """The process, with the first query labelled and its retriever held in the second, which is on the page."""
    project.write("app.py", SLOW_SEARCH)
    process = person.start(*LOG)
    person.open()
    person.press("y", Keys.ENTER, searching=True)
    assert "held\n" in process.stdout
    return process


def release(process):
    print(file=process.stdin, flush=True)


def test_everything_else_works_while_the_retriever_is_held(person, browser, held):
    assert person.text("#listing").startswith("Searching")
    assert person.enabled("footer") == ["Back", "Skip", "Undo", "Drop"]
    person.click("skip", searching=True)
    browser.refresh()
    person.settle(searching=True)
    assert person.text("#query") == QUERIES[2]
    person.click("back", searching=True)
    person.click("undo")
    assert (person.text("#query"), person.saved()) == (QUERIES[0], [])
    person.click("finish")
    person.click("stop")
    assert held.wait(60) == 0
    assert person.text("#alarm").startswith("Finished")


def test_a_late_response_is_shown_for_its_own_query_alone(person, held):
    person.press("n", searching=True)
    release(held)
    person.settle()
    assert (person.text("#query"), person.text(".text")) == (QUERIES[2], POLICY)
    person.press("p")
    assert (person.text("#query"), person.text(".text")) == (QUERIES[1], CORPUS[2]["text"])


def test_a_wording_that_is_typed_as_the_passages_arrive_is_kept(person, held):
    person.press("e", " on a ", searching=True)
    release(held)
    person.settle()
    person.press("sunday", Keys.ENTER)
    assert (person.text("#query"), person.text("#tally")) == ("delivery speed on a sunday", "1 done, 3 left")


def test_steps_that_are_begun_before_the_passages_arrive_do_not_act_on_them(person, held):
    before = person.saved()
    for key in "uy":
        person.press(key, searching=True)
        assert person.text("#status").startswith("Not saved")
    person.actions().click_and_hold(person.button("drop")).perform()
    release(held)
    person.settle()
    person.actions().release().perform()
    person.settle()
    assert (person.saved(), person.text("#query")) == (before, QUERIES[1])
    assert person.text("#ignored").startswith("Ignored")


@pytest.fixture
def drafts(project, person):
    """Three drafts under review, the first on the page."""
    cases = [{"query": query, "gold": "s1", "origin": "model_drafted"} for query in QUERIES[:3]]
    project.write("rag/ragcheck.toml", 'retriever = "app:search"\ncorpus = "../corpus.jsonl"')
    project.write("rag/cases.jsonl", cases)
    person.start("rag", "--all", "--origin", "logs")
    person.open()
    return cases


@pytest.mark.parametrize("action", ["unanswerable", "drop"])
def test_a_double_click_is_one_step_however_slow(person, browser, action):
    person.start(*LOG)
    person.open()
    box = person.button(action).rect
    for count in (1, 2):
        for kind in ("mousePressed", "mouseReleased"):
            event = {"type": kind, "x": box["x"] + 70, "y": box["y"] + 8, "button": "left", "clickCount": count}
            browser.execute_cdp_cmd("Input.dispatchMouseEvent", event)
        person.settle()
    assert (person.text("#query"), person.text("#tally")) == (QUERIES[1], "1 done, 3 left")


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
    browser.execute_script("arguments[0].focus()", person.button("undo"))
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
    person.click("accept")
    person.type("#wording", "")
    assert person.saved() == drafts
    with person.in_an_instant():
        person.actions().send_keys(Keys.ENTER).perform()
        person.see(f"{QUERIES[0]} today")
        person.actions().send_keys(Keys.ENTER, " and").perform()
    assert person.saved() == [drafts[0] | {"query": f"{QUERIES[0]} today"}, *drafts[1:]]


def test_a_wording_that_was_begun_on_one_query_is_not_saved_for_the_next(project, person, drafts):
    with locked(project.path / "rag/cases.jsonl"):
        person.actions().send_keys("d", "e", " today").perform()
    person.settle()
    person.press(Keys.ENTER)
    assert (person.saved(), person.text("#query")) == (drafts[1:], QUERIES[1])
    assert person.text("#status").startswith("Not saved")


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
    cards = person.find("main")[0]
    person.actions().scroll_from_origin(ScrollOrigin.from_element(cards), 0, 5000).perform()
    person.wait(lambda: cards.get_property("scrollTop") > 300)
    person.press("y")
    assert person.saved() == []
    assert "not all on screen" in person.text("#status")
    text = person.find(".text")[-1].text
    person.click("answers", text[:15])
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
    person.click("answers")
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
    assert (person.saved(), person.text("#tally")) == ([], "0 done, 4 left")
    assert person.find("#search")[0].get_property("value") == "parcels and duty"
    person.press(Keys.ESCAPE)
    assert person.text("#listing") == "2 passages"


def test_the_button_says_whether_a_selection_adds_a_label_or_narrows_one(person):
    person.start(*LOG)
    person.open()
    person.press("y", Keys.LEFT)
    narrowing = person.button("answers").accessible_name
    person.click("answers")
    person.press(Keys.RIGHT, Keys.RIGHT)
    adding = person.button("answers").accessible_name
    person.click("answers")
    assert [each["quote"] for each in person.saved()[0]["gold"][0].get("any", [])] == [BOX, WINDOW]
    assert (narrowing, adding) == ("Narrow to the selection", "The selection answers too")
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
