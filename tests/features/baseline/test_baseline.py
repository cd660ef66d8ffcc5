import pytest

from pytest_ragcheck.core.errors import StoredFileError
from pytest_ragcheck.features.baseline.comparison import Tolerance
from pytest_ragcheck.features.baseline.records import BaselineRecords

from direct import results_of
from project import case

CASES = [case(f"q{n}", origin="expert") for n in range(4)]
BEFORE = {"q0": "a", "q1": "xa", "q2": "a", "q3": "x"}
NO_TOLERANCE = Tolerance()


def opened(path, results, k=10, tolerance=NO_TOLERANCE, updating=False):
    return BaselineRecords(path, [result.case for result in results], k, tolerance, updating)


def ids_in(update):
    baseline, _ = update
    return {record.id for record in baseline.records}


@pytest.fixture
def path(tmp_path):
    """A baseline of BEFORE."""
    path = tmp_path / "baseline.jsonl"
    results = results_of(CASES, BEFORE)
    path.write_text(opened(path, results, updating=True).updated(results, complete=True)[0].dumps())
    return path


def verdict(path, changes, cases=CASES, **settings):
    results = results_of(cases, BEFORE | changes)
    return opened(path, results, **settings).check("expert", results)


def test_the_same_results_pass(path):
    found = verdict(path, {})
    assert (found.status, found.message) == ("passed", "no case gained or lost; R@10 0.750 -> 0.750")


def test_a_gain_does_not_pay_for_a_loss(path):
    found = verdict(path, {"q0": "yz", "q3": "a"})
    assert (found.status, found.data["lost"], found.data["gained"]) == ("failed", ["q0"], ["q3"])
    assert "a: rank 1 -> not in the top 10\n  now above it: y, z" in found.message


@pytest.mark.parametrize(
    ("tolerance", "status"),
    [
        (Tolerance(lost=2), "passed"),
        (Tolerance(lost=1), "failed"),
        (Tolerance(drop=0.5), "passed"),
        (Tolerance(drop=0.49), "failed"),
        (Tolerance(lost=2, drop=0.49), "failed"),
        (Tolerance(lost=1, drop=0.5), "failed"),
    ],
    ids=str,
)
def test_every_limit_of_the_tolerance_must_hold(path, tolerance, status):
    assert verdict(path, {"q0": "", "q1": ""}, tolerance=tolerance).status == status


def test_an_error_fails_whatever_the_tolerance(path):
    assert verdict(path, {"q3": None}, tolerance=Tolerance(lost=4)).status == "failed"


def test_only_a_case_with_a_record_of_its_own_label_is_covered(path):
    cases = [case("q1", "b", origin="expert"), *CASES[2:], case("new", origin="expert")]
    results = results_of(cases, BEFORE | {"new": "x"})
    check = opened(path, results)
    data = check.check("expert", results).data
    assert [data[key] for key in ("added", "relabelled", "removed", "lost")] == [["new"], ["q1"], ["q0"], ["q1"]]
    assert [check.covers(result.case) for result in results] == [False, True, True, False]


def test_an_origin_whose_cases_are_all_gone_keeps_its_check(path):
    assert opened(path, results_of([case("other")], {"other": "a"})).origins == ["expert", "unspecified"]


@pytest.mark.parametrize(("complete", "ids"), [(True, {"q1", "q2", "q3"}), (False, set(BEFORE))])
def test_only_a_complete_update_drops_a_removed_case(path, complete, ids):
    results = results_of(CASES[1:], BEFORE)
    assert ids_in(opened(path, results, updating=True).updated(results, complete)) == ids


def test_an_update_keeps_the_record_of_a_case_that_met_an_error(path):
    results = results_of(CASES, BEFORE | {"q0": None, "q3": "a"})
    updated, _ = opened(path, results, updating=True).updated(results, complete=True)
    records = {record.id: record for record in updated.records}
    assert (records["q0"].ranks, records["q3"].ranks) == ({"a": 1}, {"a": 1})


def test_k_changes_only_by_an_update_of_every_case(path):
    results = results_of(CASES, BEFORE, k=5)
    with pytest.raises(StoredFileError, match=r"k=10.*--rag-k=10"):
        opened(path, results, k=5)
    check = opened(path, results, k=5, updating=True)
    with pytest.raises(StoredFileError, match=r"k=10.*run every case"):
        check.updated(results[:2], complete=False)
    assert check.updated(results, complete=True)[0].k == 5


@pytest.mark.parametrize(
    ("old", "new", "evidence"),
    [
        ('"format": 2', '"format": 3', ":1: .*upgrade"),
        ('"format": 2', '"format": 1', ":1: .*name another file"),
        ('"k": 10', '"k": "ten"', ":1: k .*--rag-update-baseline"),
        ('{"a": 2}', '{"a": 0}', ":3: a rank .*--rag-update-baseline"),
        ('{"a": 2}', "{}", ":3: .*no ranks.*--rag-update-baseline"),
        ('"q1"', '"q0"', ":3: .*'q0'.*--rag-update-baseline"),
    ],
)
def test_a_damaged_baseline_is_refused_with_the_line_and_the_remedy(path, old, new, evidence):
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(StoredFileError, match=f"baseline.jsonl{evidence}"):
        verdict(path, {})
