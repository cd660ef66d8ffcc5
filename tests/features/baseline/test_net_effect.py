"""What a baseline says of a change: its net effect, the cases that were lost or slipped, and how to accept it."""

import shlex

import pytest

from pytest_ragcheck import Report
from pytest_ragcheck.features.health.feature import CHECKS

from direct import lookup
from plain import check_of, evaluate_alone
from project import NO_HEALTH, XDIST, case

CASES = [case(f"q{n}") for n in range(10)]
FOUND = {f"q{n}": ["a", "x"] for n in range(10)}
MISSED, SECOND = ["x"], ["x", "a"]
OFFER = "if the change is meant, accept it with"


@pytest.fixture
def compared(tmp_path):
    """Records the first rankings, and gives the report of the second."""

    def compare(before, after, cases=CASES, cases_after=None, **settings):
        path = tmp_path / "baseline.jsonl"
        assert evaluate_alone(cases, lookup(before), baseline=path, update_baseline=True).passed
        return evaluate_alone(cases_after or cases, lookup(after), baseline=path, **settings)

    return compare


def failure_of(report):
    """The lines of the baseline's one paragraph in the terminal, without their padding."""
    (_, paragraph) = str(report).split("FAILED baseline: ")
    return [" ".join(line.split()) for line in paragraph.split("\n")]


def test_a_change_that_is_seven_cases_better_says_so_first_and_fails(compared):
    report = compared(FOUND | {f"q{n}": MISSED for n in range(8)}, FOUND | {"q9": MISSED})
    headline = "net 7 cases better (8 gained, 1 lost); R@10 0.200 -> 0.900"
    lines = failure_of(report)
    assert (report.passed, lines[0]) == (False, headline)
    assert lines[3:6] == ["lost q9", "a: rank 1 -> not in the top 10", "gained q0 and 7 more"]
    assert check_of(report, "baseline").message.startswith(f"{headline}\n")


def test_a_worse_change_tells_lost_from_slipped(compared):
    report = compared(FOUND, FOUND | {"q1": MISSED, "q2": MISSED, "q3": SECOND})
    lines = failure_of(report)
    assert lines[0] == "net 2 cases worse (0 gained, 2 lost), 1 slipped; R@10 1.000 -> 0.800"
    assert [line for line in lines if line.startswith(("lost", "slipped"))] == ["lost q1", "lost q2", "slipped q3"]
    assert lines[lines.index("slipped q3") + 1] == "a: rank 1 -> 2"
    data = check_of(report, "baseline").data
    assert (data["lost"], data["slipped"]) == (["q1", "q2"], ["q3"])


def test_gold_that_only_slipped_is_not_called_lost(compared):
    report = compared(FOUND, dict.fromkeys(FOUND, SECOND))
    lines = failure_of(report)
    assert lines[0] == "no case gained or lost, 10 slipped; R@10 1.000 -> 1.000"
    assert "and 7 more slipped" in lines
    assert not any(line.startswith(("lost", "any loss")) for line in lines)
    assert "slipped q9" in report.summary(verbose=True)


def test_unanswerable_cases_count_in_the_net_effect(compared):
    cases = [*CASES, *({"id": id, "query": id, "unanswerable": True} for id in ("u0", "u1", "u2"))]
    report = compared(FOUND | {"u0": [], "u1": ["x"], "u2": ["x"]}, FOUND | {"u0": ["x"], "u1": [], "u2": []}, cases)
    lines = failure_of(report)
    assert lines[0] == "net 1 case better (2 gained, 1 lost); R@10 1.000 -> 1.000"
    assert lines[lines.index("lost u0") + 1] == "it returned nothing, and now returns 1 hit"


def test_several_origins_are_one_failure_with_a_row_each(compared):
    cases = [each | {"origin": "expert" if n < 2 else "logs"} for n, each in enumerate(CASES)]
    report = compared(FOUND | {"q8": MISSED, "q9": MISSED}, FOUND | {"q0": MISSED}, cases)
    assert failure_of(report)[:4] == [
        "net 1 case better (2 gained, 1 lost); R@10 0.800 -> 0.900",
        "origin won lost slipped R@10 nDCG@10",
        "expert 0 1 0 1.000 -> 0.500 1.000 -> 0.500",
        "logs 2 0 0 0.750 -> 1.000 0.750 -> 1.000",
    ]
    assert [check.status for check in report.checks] == ["failed", "passed"]


def test_a_removed_case_is_named_and_is_no_loss(compared):
    lines = failure_of(compared(FOUND, FOUND, cases_after=CASES[1:]))
    assert lines[0] == "no case gained or lost, 1 removed; R@10 1.000 -> 1.000"
    assert lines[3:6] == ["removed, and not compared: q0", "the suite no longer has 1 recorded case", OFFER]


@pytest.fixture
def recorded(project):
    settings = f'baseline = "b.jsonl"\ngates = ["R@5 >= 0.8"]\nhealth.off = {list(CHECKS)}'
    project.suite(CASES, FOUND, settings=settings)
    assert project.run("--rag-update-baseline").code == 0
    return project


@pytest.mark.parametrize(
    ("rankings", "cases"),
    [({"q0": MISSED}, CASES), (dict.fromkeys(FOUND, SECOND), CASES), ({}, CASES[1:])],
    ids=["lost", "slipped", "removed"],
)
def test_the_command_that_is_offered_makes_the_next_run_green(recorded, rankings, cases):
    recorded.rankings(FOUND | rankings)
    recorded.write("cases.jsonl", cases)
    red = recorded.run()
    program, *arguments = shlex.split(red.text.split(f"{OFFER}\n")[1].partition("\n")[0])
    assert (red.code, program, arguments[-1]) == (1, "pytest", "--rag-update-baseline")
    assert recorded.pytester.runpytest_inprocess(*arguments).ret == 0
    assert recorded.run().code == 0


@pytest.mark.parametrize("lost_in", ["expert", "logs"])
def test_an_error_hides_no_loss_and_no_origin(recorded, lost_in):
    recorded.write("cases.jsonl", [each | {"origin": "expert" if n < 5 else "logs"} for n, each in enumerate(CASES)])
    assert recorded.run("--rag-update-baseline").code == 0
    recorded.rankings(FOUND | {"q0": "raise", "q1" if lost_in == "expert" else "q9": MISSED, "q2": SECOND})
    text = recorded.run().text
    assert "FAILED baseline: net 1 case worse (0 gained, 1 lost), 1 slipped" in text
    assert OFFER not in text


@pytest.mark.parametrize(("missed", "is_shown"), [(["q1", "q2"], False), (["q1", "q2", "q3"], True)])
def test_a_gate_that_would_fail_without_the_error_is_shown(recorded, missed, is_shown):
    recorded.rankings(FOUND | {"q0": "raise"} | dict.fromkeys(missed, MISSED))
    text = recorded.run().text
    assert ("FAILED gate[all-R@5]" in text, "it also fails gate[all-R@5]" in text) == (is_shown, not is_shown)


def test_a_secret_in_the_command_is_left_for_the_user_to_put_back(recorded):
    recorded.write("keyed.py", "def search(query, k, api_key): return ['x' if query == 'q0' else 'a']")
    text = recorded.run("--rag-retriever=keyed:search", "--rag-set", "api_key=abcd1234efgh5678").text
    assert "abcd1234" not in text
    assert "your own value in place of ***" in text


def test_a_partial_run_does_not_offer_its_own_command_for_a_removed_case(recorded):
    recorded.write("cases.jsonl", CASES[1:])
    text = recorded.run("-k", "not q5").text
    assert OFFER not in text
    assert "nothing deselected" in text


@pytest.mark.parametrize(
    "rankings",
    [dict.fromkeys(["q0", "q1", "q2"], MISSED), {"q0": MISSED, "q1": "raise"}],
    ids=["a gate fails", "a case meets an error"],
)
def test_no_command_is_offered_that_would_be_refused(recorded, rankings):
    recorded.rankings(FOUND | rankings)
    assert OFFER not in recorded.run().text
    assert "is left as it was" in recorded.run("--rag-update-baseline").text


RANKED = """
    def search(query, k, boost=1, deep=0):
        ids = ["x", "a"] if boost and not deep else ["x", "y", "z", "a"][: 4 if deep else 3]
        return [{"id": id, "title": f"Title of {id}", "text": f"Text of {id}."} for id in ids]
"""


@pytest.mark.parametrize("flags", [(), XDIST, ("--rag-no-passages",)])
def test_a_case_in_the_json_has_its_ranks_in_the_baseline_and_in_each_variant(project, flags):
    project.suite(CASES[:2], {id: ["a"] for id in FOUND}, settings='baseline = "b.jsonl"\ntolerance = { order = 1 }')
    project.run("--rag-update-baseline", *NO_HEALTH)
    project.write("cases.jsonl", [CASES[0], case("q1", ["a", "new"]), CASES[2]])
    project.write("app.py", RANKED)
    outcome = project.run("--rag-ablate=no_boost", "--rag-sweep=deep=1", *NO_HEALTH, *flags)
    assert outcome.code == 0, outcome.text

    path = project.path / "report.json"
    report = Report.read(path)
    kept, relabelled, added = report.cases
    assert (kept.baseline.rank, kept.rank) == (1, 2)
    assert (relabelled.baseline.gold_ranks, added.baseline) == ((1, "unknown"), None)
    ablated, swept = kept.variants["no_boost"], kept.variants["deep=1"]
    assert (ablated.rank, [hit.id for hit in ablated.hits]) == (None, ["x", "y", "z"])
    assert (swept.rank, swept.hits) == (4, None)
    is_shown = "--rag-no-passages" not in flags
    assert (ablated.hits[1].title, ablated.hits[1].text) == (("Title of y", "Text of y.") if is_shown else (None, None))
    assert (" of y" in path.read_text()) == is_shown

    report.write(project.path / "again.json")
    assert Report.read(project.path / "again.json") == report
