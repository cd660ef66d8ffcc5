"""rag-cases decide from its flags to its files, with a judge and on the page."""

import json
import subprocess
import sys

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.tools.label.command import open_api
from pytest_ragcheck.tools.main import main, make_commands

from serving import serving

# Each system returns a passage that both have, and one of its own. Only the new one's answers.
APP = """
import pathlib

def hit(kind, query):
    return {"id": f"{kind}:{query}", "text": f"The {kind} passage about {query} is here."}

def old(query, k):
    return [hit("useless", query), hit("shared", query)]

def new(query, k):
    return [hit("helpful", query), hit("shared", query)]

def judge(query, hit):
    with pathlib.Path("judged.log").open("a") as log:
        print(hit.id, file=log)
    return "helpful" in hit.text

async def later(query, hit):
    return judge(query, hit)

def tired(query, hit):
    if pathlib.Path("judged.log").exists() and pathlib.Path("judged.log").read_text().count("\\n") >= 4:
        raise TimeoutError("no more")
    return judge(query, hit)

wordy = lambda query, hit: "no"
bare = lambda query, k: ["a"]
flaky = lambda query, k: 1 / (query != "topic 3") and new(query, k)
"""
SYSTEMS = ("log.txt", "--retriever", "app:old", "--system", "next=app:new")
STORED_LABELS = {"27594ccf28d54cbd-d6139c26fe0dc344": True, "27594ccf28d54cbd-deaaafaec2f136a8": False}
MAIN = "import sys; from pytest_ragcheck.tools.main import main; sys.exit(main())"


@pytest.fixture(autouse=True)
def files(project):
    project.write("app.py", APP)
    project.write("log.txt", "\n".join(f"topic {number}" for number in range(60)))


@pytest.fixture
def decide(capsys):
    def decide(*args, code=0):
        assert main(["decide", *args, "--json"]) == code
        out, err = capsys.readouterr()
        return json.loads(out) if code == 0 else None, err

    return decide


def judged(project):
    return (project.path / "judged.log").read_text().splitlines()


@pytest.mark.parametrize(
    ("current", "rival", "judge", "winner"), [("old", "new", "judge", "next"), ("new", "old", "later", "current")]
)
def test_a_judge_is_asked_only_about_disagreements(project, decide, current, rival, judge, winner):
    systems = ("--retriever", f"app:{current}", "--system", f"next=app:{rival}")
    result, said = decide("log.txt", *systems, "--judge", f"app:{judge}")
    assert (result["winner"], result["disagreements"]) == (winner, 120)
    assert result["labels"] == len(judged(project)) == len(set(judged(project))) < 30
    assert not any("shared" in id for id in judged(project))
    assert "that covers this log (60 queries, 60 searches)" in said
    assert f"the judge app:{judge}, and no person's" in said
    cases = read_cases([project.path / "decision/cases.jsonl"])
    assert len(cases) == sum("helpful" in id for id in judged(project))
    assert {case.origin for case in cases} == {"judge_labelled"}


def test_systems_that_agree_need_no_label(project, decide):
    result, _ = decide("log.txt", "--retriever", "app:old", "--system", "next=app:old")
    assert (result["winner"], result["labels"], result["outcome"]) == (None, 0, "within_margin")
    assert not (project.path / "decision").exists()


def test_two_systems_with_no_hits_are_not_called_alike(project, decide):
    project.write("dead.py", "def search(query, k):\n    return []")
    _, err = decide("log.txt", "--retriever", "dead:search", "--system", "next=dead:search", code=4)
    assert "neither system returns a hit" in err


def test_new_cases_stay_out_of_the_suite_that_the_config_names(project, decide):
    mine = project.write("mine.jsonl", [{"query": "mine", "gold": "a"}])
    before = mine.read_bytes()
    project.write("my.toml", 'retriever = "app:old"\ncases = "mine.jsonl"')
    _, err = decide("log.txt", "--config", "my.toml", "--system", "next=app:new", "--judge", "app:judge")
    assert "the current system is app:old, and next is app:new" in err
    assert mine.read_bytes() == before
    assert {path.name for path in (project.path / "decision").iterdir()} >= {"cases.jsonl", "ragcheck.toml"}


def test_it_goes_on_where_it_stopped(project, decide):
    whole, _ = decide(*SYSTEMS, "--judge", "app:judge", "--out", "whole")
    asked = judged(project)
    (project.path / "judged.log").unlink()
    part, said = decide(*SYSTEMS, "--judge", "app:judge", "--max-labels", "4")
    assert (part["outcome"], part["winner"], part["labels"]) == ("undecided", None, 4)
    assert "raise --max-labels" in said
    # The folder's settings now name both systems.
    rest, said = decide("log.txt", "--judge", "app:judge")
    assert (rest, judged(project)) == (whole, asked)
    assert "going on from 4 labels" in said
    assert decide("log.txt", "--judge", "app:judge")[0] == whole
    assert judged(project) == asked
    assert (project.path / "decision/cases.jsonl").read_text() == (project.path / "whole/cases.jsonl").read_text()


def test_labels_outlive_a_judge_that_fails_and_are_not_another_judges(project, decide):
    _, said = decide(*SYSTEMS, "--judge", "app:tired", code=4)
    assert "the judge app:tired failed" in said
    assert len((project.path / "decision/labels.jsonl").read_text().splitlines()) == 4
    assert "going on" not in decide(*SYSTEMS, "--judge", "app:judge")[1]


def test_the_cases_run_and_their_review_pools_the_rival(project, decide):
    decide(*SYSTEMS, "--judge", "app:judge")
    report = evaluate("decision")
    assert (report.mean("R@1"), report.variants["next"].cohorts["all"].measures["R@1"]) == (0, 1)
    project.write("decision/cases.jsonl", [{"query": "cars", "gold": "shared:cars"}])
    with open_api(make_commands("label").parser.parse_args(["label", "decision", "--all"])) as api:
        api.handle({"action": "show"})
        api.pool.retrieve()
        cards = api.handle({"action": "show"})["view"]["cards"]
    assert sorted(card["name"].split()[1] for card in cards) == ["helpful", "shared", "useless"]


def test_a_persons_case_is_never_changed_by_a_judge(project, decide):
    own = [{"query": f"topic {number}", "gold": "a", "origin": "support"} for number in range(60)]
    before = project.write("rag/cases.jsonl", own).read_text()
    decide(*SYSTEMS, "--judge", "app:judge", "--out", "rag")
    assert (project.path / "rag/cases.jsonl").read_text() == before


def test_stored_runs_are_matched_by_the_logs_ids(project, decide):
    project.write("log.jsonl", [{"_id": f"q{number}", "text": f"topic {number}"} for number in range(60)])
    for name, kind in (("old", "useless"), ("new", "helpful")):
        project.write(f"{name}.trec", "".join(f"q{number} Q0 {kind} 1 1 x\n" for number in range(60)))
    project.write("ids.py", "judge = lambda query, hit: hit.id == 'helpful'")
    result, _ = decide("log.jsonl", "--run", "old.trec", "--system", "next=new.trec", "--judge", "ids:judge")
    assert result["winner"] == "next"
    assert {str(case.gold[0]) for case in read_cases([project.path / "decision/cases.jsonl"])} == {"helpful"}


def test_a_few_errors_are_left_out_and_more_stop_it(project, decide):
    flags = ("log.txt", "--retriever", "app:old", "--system", "next=app:flaky", "--judge", "app:judge")
    assert "too many to leave out" in decide(*flags, code=4)[1]
    project.write("log.txt", "\n".join(f"topic {number}" for number in range(200)))
    result, said = decide(*flags)
    assert result["queries"] == 199
    assert 'left out: 1 query met an error, such as "topic 3"' in said


@pytest.mark.parametrize(
    ("args", "part"),
    [
        (SYSTEMS[:3], "give --system NAME=... once"),
        ((*SYSTEMS, "--system", "other=app:new"), "give --system NAME=... once"),
        (("log.txt", *SYSTEMS[3:]), "there is no current system"),
        ((*SYSTEMS[:4], "current=app:new"), "give the system another name"),
        ((*SYSTEMS[:4], "app:new"), "there is no system 'app:new'"),
        ((*SYSTEMS[:4], "next=app:bare"), "no text to show"),
        ((*SYSTEMS, "--judge", "app:wordy"), "returned 'no'; return True or False"),
        ((*SYSTEMS, "--judge", "app:judge", "--origin", "expert"), "always have the origin judge_labelled"),
        ((*SYSTEMS, "--margin", "small"), "--margin"),
    ],
)
def test_bad_input_is_refused(decide, args, part):
    assert part in decide(*args, code=4)[1]


@pytest.mark.parametrize(
    ("line", "part"),
    [
        ('{"format": 1, "key"', "labels.jsonl:1: this is no label"),
        ('{"format": 2, "key": "", "answers": true, "by": ""}', "upgrade"),
    ],
)
def test_a_damaged_or_newer_file_of_labels_is_refused(project, decide, line, part):
    project.write("decision/labels.jsonl", line)
    assert part in decide(*SYSTEMS, "--judge", "app:judge", code=4)[1]


def test_labels_of_the_first_format_are_found_again(project, decide):
    project.write("log.txt", "topic 1")
    lines = [{"format": 1, "key": key, "answers": answers, "by": "person"} for key, answers in STORED_LABELS.items()]
    project.write("decision/labels.jsonl", lines)
    result, _ = decide(*SYSTEMS)
    assert (result["winner"], result["labels"]) == ("next", 2)


@pytest.mark.extras
def test_from_a_csv_log_and_two_urls_to_a_decision_in_a_browser(project, browser):
    from selenium.webdriver import ActionChains
    from selenium.webdriver.support.wait import WebDriverWait

    def answer(request):
        kind = "helpful" if request.path.startswith("/new") else "useless"
        title = {"title": "only ours have titles"} if kind == "helpful" else {}
        return [{"id": kind, "text": f"A {kind} <b>passage</b> about {request.params['q'][0]}.", **title}]

    def text(id):
        return browser.find_element("id", id).text

    def ready():
        WebDriverWait(browser, 20, 0.02).until(
            lambda _: browser.execute_script("return !document.body.matches('.busy')")
        )

    def start():
        urls = [f"{server.url}/{name}?q={{query}}&n={{k}}" for name in ("old", "new")]
        flags = [
            "log.csv",
            "--retriever",
            urls[0],
            "--system",
            f"next={urls[1]}",
            "--no-browser",
            "--origin",
            "support",
        ]
        process = subprocess.Popen([sys.executable, "-c", MAIN, "decide", *flags], stdout=subprocess.PIPE, text=True)
        browser.get("about:blank")
        browser.get(next(line for line in process.stdout if line.startswith("label at ")).split()[-1])
        ready()
        return process

    def click(action):
        browser.find_element("css selector", f"[data-action={action}]").click()
        ready()

    project.write("log.csv", "time,Search term\n" + "".join(f"noon,topic {number}\n" for number in range(60)))
    with serving(answer) as server:
        with start() as process:
            try:
                first = text("text")
                assert "<b>passage</b>" in first
                # The second press comes too soon to be about the next passage.
                ActionChains(browser).send_keys("yy").perform()
                ready()
                assert text("position") == "1 label"
                click("undo")
                assert (text("position"), text("text")) == ("0 labels", first)
                click("yes" if "helpful" in first else "no")
            finally:
                process.kill()
        with start() as process:
            try:
                assert text("position") == "1 label"
                while not text("verdict"):
                    assert text("title") == ""
                    assert "of the evidence for a decision" in text("tally")
                    ActionChains(browser).send_keys("y" if "helpful" in text("text") else "n").perform()
                    ready()
                assert text("query") == "next is better"
                click("stop")
                assert "next is better" in process.communicate(timeout=20)[0]
            finally:
                process.kill()
    assert (process.returncode, text("alarm").split("\n")[0]) == (0, "Finished")
    assert {case.origin for case in read_cases([project.path / "decision/cases.jsonl"])} == {"support"}
