"""What a baseline lets through, and whom it blames."""

import json

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.errors import BadValueError
from pytest_ragcheck.tools.main import main

from direct import lookup
from plain import check_of, evaluate_alone
from project import case

CASES = [case(f"q{n}") for n in range(10)]
BEFORE = {f"q{n}": ["a", f"x{n}"] for n in range(10)}
SWAPPED = {query: hits[::-1] for query, hits in BEFORE.items()}
NO_HEALTH = {"off": ["self_retrieval", "branch_alive", "gold_present"]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "baseline.jsonl"


def run(path, rankings, cases=CASES, **settings):
    """The baseline's check. The gate covers every miss, so that nothing else can fail the run."""
    report = evaluate(cases, lookup(rankings), baseline=path, gates=["R@1 >= 0"], health=NO_HEALTH, **settings)
    checks = [check for check in report.checks if check.kind == "baseline"]
    assert report.passed == all(check.status == "passed" for check in checks)
    return checks[0]


def record(path, rankings=BEFORE, cases=CASES):
    assert run(path, rankings, cases, update_baseline=True).status == "passed"


def keep_lines(path, wanted):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[wanted]))


def as_format_1(path):
    _, *records = path.read_text().splitlines(keepends=True)
    path.write_text("".join(['{"format": 1, "k": 10}\n', *records]))


@pytest.mark.parametrize("format", [1, 2])
def test_a_baseline_cut_to_its_header_fails(path, format):
    record(path)
    keep_lines(path, slice(1))
    if format == 1:
        as_format_1(path)
    check = run(path, BEFORE)
    assert (check.status, "nothing was compared" in check.message) == ("failed", True)


def test_a_baseline_that_lost_its_last_lines_fails(path):
    record(path)
    keep_lines(path, slice(-2))
    check = run(path, BEFORE | {"q9": ["x"]})
    assert (check.status, "is missing 2 records that its first line counts" in check.message) == ("failed", True)
    record(path)
    assert run(path, BEFORE).status == "passed"


def test_a_merge_of_two_branches_that_each_added_a_case_is_read(path):
    record(path)
    path.write_text(path.read_text().replace('"cases": 10', '"cases": 9'))
    assert run(path, BEFORE).status == "passed"


def test_a_case_whose_query_was_edited_is_still_compared(path):
    record(path)
    edited = [each | {"query": each["query"] + "?"} for each in CASES]
    rankings = {f"{query}?": hits for query, hits in BEFORE.items()}
    check = run(path, rankings, edited)
    assert (check.status, len(check.data["relabelled"])) == ("passed", 10)
    check = run(path, rankings | {"q3?": ["x"]}, edited)
    assert (check.status, check.data["lost"]) == ("failed", ["q3"])


@pytest.mark.parametrize(
    ("before", "after", "is_lost"),
    [
        (["a"], ["a", "b"], True),
        (["a", "c"], ["a"], True),
        (["a"], [{"any": ["a", "c"]}, "b"], True),
        ([{"doc": "a"}], [{"doc": "a", "grade": 2}, "b"], True),
        ([{"any": ["a", "c"]}], ["a"], True),
        (["a"], [{"doc": "a"}], True),
        (["a", "b"], ["b"], False),
        (["a"], {"a": 0, "b": 1}, False),
    ],
    ids=str,
)
def test_gold_that_was_found_and_is_still_gold_is_compared(path, before, after, is_lost):
    def checked(gold, hits, **settings):
        cases = [{"id": "q", "query": "q", "gold": gold}, {"id": "other", "query": "other", "gold": "b"}]
        rankings = {"q": hits, "other": ["b"]}
        return check_of(evaluate_alone(cases, lambda query, k: rankings[query], baseline=path, **settings), "baseline")

    checked(before, ["b", "a"], update_baseline=True)
    check = checked(after, ["b"])
    assert (check.status == "failed", check.data["lost"]) == (is_lost, ["q"] * is_lost)
    assert checked(after, ["b", "a"]).status == "passed"


def test_a_recorded_case_that_is_gone_fails_whatever_the_tolerance(path):
    record(path)
    check = run(path, BEFORE, CASES[:1], tolerance={"lost": 100})
    assert (check.status, len(check.data["removed"])) == ("failed", 9)


def test_an_error_leaves_the_other_cases_compared(path):
    record(path)
    # A query that is not among the rankings raises.
    check = run(path, {query: ["x"] for query in BEFORE if query != "q0"})
    assert (check.status, len(check.data["lost"]), check.data["removed"]) == ("failed", 9, [])
    assert check.message.startswith("1 case met an error (q0)")
    assert "\nlost q1\n  a: rank 1 -> not in the top 10" in check.message


def test_a_suite_with_nothing_answerable_compares_nothing(path):
    path.write_text('{"format": 1, "k": 10}\n')
    report = evaluate([{"query": "q", "unanswerable": True}], lookup({"q": []}), baseline=path)
    assert [check.status for check in report.checks if check.kind == "baseline"] == ["failed"]


@pytest.mark.parametrize("format", [1, 2])
@pytest.mark.parametrize("now", [["b"], ["b", "c"]], ids=["one gained", "two gained"])
def test_a_case_that_loses_one_entry_and_gains_another_fails(path, format, now):
    cases = [case("q", ["a", "b", "c"])]
    record(path, {"q": ["a"]}, cases)
    if format == 1:
        as_format_1(path)
    check = run(path, {"q": now}, cases)
    assert (check.status, check.data["lost"]) == ("failed", ["q"])
    assert "a: rank 1 -> not in the top 10" in check.message
    assert run(path, {"q": now}, cases, tolerance={"lost": 1}).status == "passed"


@pytest.mark.parametrize(
    ("tolerance", "status"),
    [({}, "failed"), ({"lost": 10}, "failed"), ({"order": 0.36}, "failed"), ({"order": 0.37}, "passed")],
    ids=str,
)
def test_the_top_two_swap_in_every_case(path, tolerance, status):
    record(path)
    check = run(path, SWAPPED, tolerance=tolerance)
    assert (check.status, check.data["lost"]) == (status, [])
    assert "nDCG@10 1.000 -> 0.631" in check.message
    assert ("[tolerance] order" in check.message) == (status == "failed")


def test_a_small_slip_is_listed_and_passes(path):
    cases = [case(f"q{n}") for n in range(20)]
    before = {each["id"]: ["a", "x"] for each in cases}
    record(path, before, cases)
    check = run(path, before | {"q3": ["x", "a"]}, cases)
    assert (check.status, "slipped q3: rank 1 -> 2" in check.message) == ("passed", True)


def test_order_weighs_grades_and_a_new_grade_is_no_fall(path):
    graded = [case("q", {"a": 3, "b": 1})]
    record(path, {"q": ["a", "b"]}, graded)
    assert run(path, {"q": ["b", "a"]}, graded).status == "failed"
    assert run(path, {"q": ["a", "b"]}, [case("q", {"a": 1, "b": 3})]).status == "passed"


def test_format_1_is_judged_as_before_and_says_what_an_update_would_add(path):
    record(path)
    as_format_1(path)
    check = run(path, SWAPPED)
    assert check.status == "passed"
    assert "--rag-update-baseline would add that: mean nDCG@10 could then fall by 0.02 at most" in check.message
    record(path)
    assert json.loads(path.read_text().partition("\n")[0]) == {"format": 2, "k": 10, "cases": 10, "abstention": True}


@pytest.mark.parametrize(("order", "status"), [({}, "passed"), ({"order": 0.02}, "failed")], ids=str)
def test_tolerated_losses_count_against_order_only_if_it_is_set(path, order, status):
    record(path)
    assert run(path, BEFORE | {"q0": ["x"]}, tolerance={"lost": 1, **order}).status == status


def test_order_alone_allows_no_loss(path):
    record(path)
    assert run(path, BEFORE | {"q0": ["x"]}, tolerance={"order": 1}).status == "failed"


@pytest.mark.parametrize("order", [2, -0.1, "much", float("nan")])
def test_order_is_a_fall_in_a_mean(path, order):
    with pytest.raises(BadValueError, match="order"):
        run(path, BEFORE, tolerance={"order": order})


def test_eight_gains_and_a_loss_mention_the_tolerance(path):
    record(path, BEFORE | {f"q{n}": ["x"] for n in range(8)})
    check = run(path, BEFORE | {"q9": ["x"]})
    assert (check.status, len(check.data["gained"])) == ("failed", 8)
    assert "set lost or drop under [tolerance]" in check.message


def test_a_stale_label_is_not_blamed_on_the_retriever(path):
    cases = [case("q0", "a"), case("q1", "b")]
    record(path, {"q0": ["a"], "q1": ["b"]}, cases)
    corpus = [{"id": "a", "text": "one"}, {"id": "c", "text": "two"}]
    message = run(path, {"q0": ["a"], "q1": ["c"]}, cases, corpus=corpus).message
    assert "b: rank 1 -> a stale label: the corpus no longer has it" in message
    assert "retriever" not in message
    assert "fix the retriever" in run(path, {"q0": ["c"], "q1": ["c"]}, cases, corpus=corpus).message


def passages(ids):
    return [{"id": id, "text": f"the text of {id}"} for id in ids]


def recorded_passages(path):
    return json.loads(path.read_text().partition("\n")[0]).get("passages")


@pytest.fixture
def recorded(project):
    """A suite whose baseline was recorded on four passages."""
    settings = 'baseline = "b.jsonl"\ncorpus = "corpus.jsonl"\n[health]\noff = ["self_retrieval", "gold_present"]'
    project.suite([case("q0", "a"), case("q1", "b")], {"q0": ["a"], "q1": ["b"]}, settings=settings)
    project.write("corpus.jsonl", passages("abcd"))
    assert project.run("--rag-update-baseline", "-m", "not rag_health").code == 0
    return project


@pytest.mark.parametrize("selected", ["not rag_health", "not rag_health and not rag_baseline"])
def test_gold_that_went_as_the_corpus_shrank_is_not_blamed_on_the_labels(recorded, selected):
    recorded.write("corpus.jsonl", passages("acd"))
    recorded.rankings({"q0": ["a"], "q1": ["c"]})
    outcome = recorded.run("-m", selected)
    (failed,) = outcome.failed
    assert "shrank from 4 to 3 passages" in outcome.messages[failed]
    assert any("shrank from 4 to 3 passages" in note for note in outcome.report["notes"])
    assert "correct the gold" not in outcome.text
    assert "stale label" not in outcome.text


def test_the_check_command_tells_that_the_corpus_shrank(recorded, capsys):
    recorded.write("corpus.jsonl", passages("acd"))
    assert main(["check", "cases.jsonl"]) == 1
    assert "shrank from 4 to 3 passages" in capsys.readouterr().out


@pytest.mark.parametrize(("ids", "code"), [("ab", 0), ("acde", 1)])
def test_nothing_is_said_of_size_if_no_gold_went_or_the_corpus_is_no_smaller(recorded, ids, code):
    recorded.write("corpus.jsonl", passages(ids))
    recorded.rankings({"q0": ["a"], "q1": [ids[1]]})
    outcome = recorded.run("-m", "not rag_health")
    assert outcome.code == code
    assert "shrank" not in outcome.text


def test_only_an_update_of_every_case_changes_the_number_of_passages(recorded):
    recorded.write("corpus.jsonl", passages("abc"))
    recorded.run("--rag-update-baseline", "-k", "q0")
    assert recorded_passages(recorded.path / "b.jsonl") == 4
    recorded.run("--rag-update-baseline", "-m", "not rag_health")
    assert recorded_passages(recorded.path / "b.jsonl") == 3


def test_suites_that_share_a_baseline_and_not_a_corpus_record_no_number(recorded):
    recorded.write("other.jsonl", [case("q0", "a")])
    recorded.write("corpus.jsonl", passages("ab"))
    assert recorded.run("--rag-update-baseline", "-m", "not rag_health", cases="other.jsonl").code == 0
    assert recorded_passages(recorded.path / "b.jsonl") is None
