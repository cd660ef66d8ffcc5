import pytest

from pytest_ragcheck import InputError
from pytest_ragcheck.core.dataset import Dataset
from pytest_ragcheck.core.errors import BadValueError, FormatError
from pytest_ragcheck.core.verdicts import Status
from pytest_ragcheck.features.gates.latency import is_about_latency, parse_latency_gate, percentile
from pytest_ragcheck.features.gates.means import check_gate, parse_gate
from pytest_ragcheck.readers.in_memory import cases_from

from direct import results_of
from plain import evaluate_alone
from project import case

CASES = [case(f"q{n}", origin="expert", tags=["multi hop"]) for n in range(4)]
DATASET = Dataset(cases_from(CASES))
# R@1 is 0.25 and R@5 is 0.5.
RANKINGS = {"q0": "a", "q1": "xa", "q2": "x", "q3": ""}


def verdict(text, rankings=RANKINGS, cases=CASES, when_broken=Status.FAILED):
    return check_gate(parse_gate(text, 10, DATASET, when_broken), results_of(cases, rankings))


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        ("R@5>=.5", "all: R@5 >= 0.5"),
        (" Expert : recall@5 ≥ 5e-1 ", "expert: R@5 >= 0.5"),
        ("Multi-Hop: mrr@10 ≤ 1", "multi_hop: RR@10 <= 1"),
        ("manual_adversarial: P@1 >= 0", "manual_adversarial: P@1 >= 0"),
    ],
)
def test_spellings(text, parsed):
    assert str(parse_gate(text, 10, DATASET)) == parsed


@pytest.mark.parametrize(
    ("text", "error", "evidence"),
    [
        ("R@5 > 0.5", FormatError, "R@5 > 0.5"),
        ("R@5 >= -1", FormatError, "R@5 >= -1"),
        ("R@5 >= nan", FormatError, "R@5 >= nan"),
        ("R@11 >= 0.5", InputError, "looks past the 10 hits"),
        ("R@5 <= 40", BadValueError, "write 40% as 0.40"),
        ("exprt: R@5 >= 0.5", InputError, "did you mean 'expert'"),
    ],
)
def test_what_is_no_gate(text, error, evidence):
    with pytest.raises(error, match=evidence):
        parse_gate(text, 10, DATASET)


@pytest.mark.parametrize(
    ("text", "status", "headline"),
    [
        ("R@5 >= 0.5", "passed", "all: R@5 = 0.500, >= 0.5 (n=4)"),
        ("R@5 >= 0.51", "failed", "all: R@5 = 0.500, under 0.51 (n=4)"),
        ("R@1 <= 0.25", "passed", "all: R@1 = 0.250, <= 0.25 (n=4)"),
        ("R@1 <= 0.2", "failed", "all: R@1 = 0.250, over 0.2 (n=4)"),
        ("R@5 >= 0.50001", "failed", "all: R@5 = 0.50000, under 0.50001 (n=4)"),
    ],
)
def test_bounds(text, status, headline):
    found = verdict(text)
    assert (found.status, found.message.split("\n")[0]) == (status, headline)


def test_a_failure_has_its_figures_and_names_the_cases_that_score_nothing():
    found = verdict("expert: R@5 >= 0.9")
    assert found.data == {"cohort": "expert", "measure": "R@5", "value": 0.5, "bound": 0.9, "n": 4}
    assert "0 for 2 cases: q2, q3" in found.message


def test_an_advisory_gate_only_advises_on_its_bound():
    assert verdict("R@5 >= 0.9", when_broken=Status.ADVISORY).status == "advisory"
    assert verdict("R@5 >= 0", RANKINGS | {"q3": None}, when_broken=Status.ADVISORY).status == "failed"


def test_an_error_fails_an_upper_bound_that_it_would_help():
    assert verdict("R@5 <= 0.3", RANKINGS | {"q0": None}).status == "failed"


def test_unanswerable_cases_are_in_no_mean():
    unanswerable = case("u", None, unanswerable=True)
    assert verdict("R@5 >= 0.5", RANKINGS | {"u": "x"}, [*CASES, unanswerable]).data["n"] == 4
    assert "the cohort is empty" in verdict("R@5 >= 0", {"u": "x"}, [unanswerable]).message


def test_when_every_case_misses_by_the_form_of_its_id_that_is_said():
    assert "id mismatch" in verdict("R@5 >= 0.1", {id: ["a#0"] for id in RANKINGS}).message


def test_latency_gates_are_told_from_precision():
    assert (is_about_latency("expert: p95 <= 1s"), is_about_latency("P@5 >= 0.1")) == (True, False)
    assert parse_latency_gate("p95 <= 200ms", DATASET) == parse_latency_gate("all: P95 ≤ 0.2 s", DATASET)
    assert [percentile([4, 1, 3, 2], share) for share in (1, 50, 51, 100)] == [1, 2, 3, 4]


def test_a_gate_on_judged_covers_no_miss():
    cases = [{"id": "q", "query": "q", "gold": {"a": 1, "b": 0}}]
    report = evaluate_alone(cases, lambda query, k: ["b"], gates=["Judged@1 >= 1"])
    assert (report.checks[0].status, report.cases[0].fails) == ("passed", "no gold in the top 10")
