"""An update of the baseline writes nothing that a gate would refuse, and loses nothing."""

import json
import stat
import subprocess
import sys

import pytest

from pytest_ragcheck import InputError, evaluate
from pytest_ragcheck.core import files

from direct import lookup
from project import NO_HEALTH, XDIST, case

CASES = [case(f"q{n}", f"d{n}", origin="easy" if n < 3 else "hard") for n in range(6)]
SOUND = {f"q{n}": [f"d{n}"] for n in range(6)}
DEAD = {query: [] for query in SOUND}
UPDATE = "--rag-update-baseline"
SETTINGS = 'baseline = "b.jsonl"\ngates = ["R@5 >= 0.8"]'
FIXTURE = "import app, pytest\n@pytest.fixture\ndef rag_retriever(): return app.search"


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()[1:]]


@pytest.fixture
def recorded(project):
    project.suite(CASES, SOUND, settings=SETTINGS)
    assert project.run(UPDATE, *NO_HEALTH).code == 0
    return project


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
@pytest.mark.parametrize(
    "flags",
    [("-x",), ("-m", "rag_case"), ("-m", "easy"), ("-k", "q1"), ("--rag-gates-only", "-m", "rag_case")],
    ids=" ".join,
)
def test_a_dead_retriever_is_never_recorded(recorded, flags, how):
    before = (recorded.path / "b.jsonl").read_bytes()
    recorded.suite([CASES[0] | {"within": 1}, *CASES[1:]] if "-x" in flags else CASES, DEAD, settings=SETTINGS)
    result = recorded.run(UPDATE, *flags, *how)
    assert (recorded.path / "b.jsonl").read_bytes() == before
    assert (result.code != 0, result.report["passed"], bool(result.failed)) == (True, False, True)


def test_the_refusal_names_the_gate_that_was_not_selected(recorded):
    recorded.rankings(DEAD)
    (failure,) = recorded.run(UPDATE, "-m", "rag_case").report["failures"]
    assert "gate[all-R@5] fails, though it was not selected: all: R@5 = 0.000, under 0.8" in failure


def test_a_partial_update_that_the_gate_allows_records_only_what_was_selected(recorded):
    recorded.rankings({query: ["x", *hits] for query, hits in SOUND.items()})
    assert recorded.run(UPDATE, "-k", "q1").code == 0
    assert [rank for each in records(recorded.path / "b.jsonl") for rank in each["ranks"].values()] == [
        1,
        2,
        1,
        1,
        1,
        1,
    ]


def test_a_gate_over_other_cases_has_no_say(project):
    project.suite(CASES, SOUND | {"q5": []}, settings='baseline = "b.jsonl"\ngates = ["hard: R@5 >= 1"]')
    assert project.run(UPDATE, "-m", "easy").code == 0
    assert (len(records(project.path / "b.jsonl")), len(project.calls())) == (3, 3)


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
def test_a_fixture_is_not_called_after_its_teardown(recorded, how):
    recorded.write("ragcheck.toml", SETTINGS)
    recorded.write("conftest.py", FIXTURE)
    assert recorded.run(UPDATE, "-m", "rag_case", *how).code == 0
    result = recorded.run(UPDATE, "-k", "q1", *how)
    assert (result.code, "needs all of its cases; select it too" in result.text) == (1, True)


def test_an_update_in_which_no_case_ran_writes_nothing(project):
    project.suite(CASES, SOUND, settings='baseline = "b.jsonl"')
    result = project.run(UPDATE, "-k", "index_coverage")
    assert (result.code, (project.path / "b.jsonl").exists()) == (1, False)


def test_an_update_names_the_records_that_it_drops(recorded):
    recorded.write("cases.jsonl", CASES[1:])
    assert "the baseline no longer holds 1 removed case: q0" in recorded.run(UPDATE).text


@pytest.mark.parametrize("same_query", [True, False])
def test_two_cases_files_with_the_same_ids_keep_their_own_records(project, same_query):
    other = "q" if same_query else "other"
    first = project.write("first.jsonl", [case("q")])
    second = project.write("second.jsonl", [case("q") | {"query": other}])
    baseline = project.path / "b.jsonl"
    for _ in range(2):
        assert evaluate(first, lookup({"q": ["a"]}), baseline=baseline, update_baseline=True)
        assert evaluate(second, lookup({other: ["x"]}), baseline=baseline, update_baseline=True)
    assert [(each["file"], each["ranks"]["a"]) for each in records(baseline)] == [
        ("first.jsonl", 1),
        ("second.jsonl", None),
    ]
    assert not evaluate(first, lookup({"q": ["x"]}), baseline=baseline)
    assert evaluate(second, lookup({other: ["x"]}), baseline=baseline)


def test_a_renamed_cases_file_keeps_its_records_once(project):
    baseline = project.path / "b.jsonl"
    old = project.write("old.jsonl", CASES)
    assert evaluate(old, lookup(SOUND), baseline=baseline, update_baseline=True)
    new = old.rename(project.path / "new.jsonl")
    assert evaluate(new, lookup(SOUND), baseline=baseline)
    assert evaluate(new, lookup(SOUND), baseline=baseline, update_baseline=True)
    assert [each["file"] for each in records(baseline)] == ["new.jsonl"] * 6


def test_an_update_that_ends_during_another_is_kept(project):
    baseline = project.path / "b.jsonl"
    first = project.write("first.jsonl", CASES[:3])
    second = project.write("second.jsonl", CASES[3:])

    def search(query, k):
        if not baseline.exists():
            assert evaluate(second, lookup(SOUND), baseline=baseline, update_baseline=True)
        return SOUND[query]

    assert evaluate(first, search, baseline=baseline, update_baseline=True)
    assert [each["id"] for each in records(baseline)] == list(SOUND)


@pytest.mark.slow
def test_many_updates_at_once_lose_nothing(project):
    script = """
        import sys
        from pathlib import Path
        from pytest_ragcheck import evaluate
        for turn in range(15):
            file = Path(f"{sys.argv[1]}-{turn}.jsonl")
            file.write_text('{"id": "q", "query": "q", "gold": "a"}')
            assert evaluate(file, lambda query, k: ["a"], baseline="b.jsonl", update_baseline=True)
    """
    project.write("update.py", script)
    updates = [subprocess.Popen([sys.executable, "update.py", name], cwd=project.path) for name in "abcd"]
    assert [update.wait() for update in updates] == [0] * 4
    assert len(records(project.path / "b.jsonl")) == 60
    assert not list(project.path.glob(".b.jsonl*"))


def test_a_lock_that_is_never_freed_is_named(project, monkeypatch):
    monkeypatch.setattr(files, "_LOCK_SECONDS", 0.05)
    with files.locked(project.path / "b.jsonl"), pytest.raises(InputError, match=r"delete \.b\.jsonl\.lock"):
        evaluate(CASES, lookup(SOUND), baseline="b.jsonl", update_baseline=True)


def test_a_link_stays_a_link_and_a_file_keeps_its_mode(project):
    shared = project.path / "shared.jsonl"
    for name in ("one", "two"):
        cases = project.write(f"{name}/cases.jsonl", CASES)
        link = project.path / name / "b.jsonl"
        link.symlink_to("../shared.jsonl")
        assert evaluate(cases, lookup(SOUND), baseline=link, update_baseline=True)
        assert link.is_symlink()
        if name == "one":
            shared.chmod(0o600)
    assert (stat.S_IMODE(shared.stat().st_mode), len(records(shared))) == (0o600, 12)


@pytest.mark.parametrize("selection", ["rag_baseline", "not rag_health", "rag_case"])
def test_a_dead_retriever_is_not_recorded_behind_the_back_of_the_health_checks(recorded, selection):
    before = (recorded.path / "b.jsonl").read_bytes()
    recorded.suite(CASES, DEAD, settings='baseline = "b.jsonl"')
    result = recorded.run(UPDATE, "-m", selection)
    assert (result.code, (recorded.path / "b.jsonl").read_bytes()) == (1, before)
    assert "health[branch_alive] fails, though it was not selected" in result.text


def test_records_that_went_missing_stay_so_until_they_are_made_again(recorded):
    baseline = recorded.path / "b.jsonl"
    other = recorded.write("other.jsonl", [case("new")])
    baseline.write_text("".join(baseline.read_text().splitlines(keepends=True)[:-2]))
    assert recorded.run(UPDATE, "-k", "q0").code == 0
    assert recorded.run().failed == {"test_baseline[hard]"}
    assert evaluate(other, lookup({"new": ["a"]}), baseline=baseline, update_baseline=True)
    assert recorded.run().failed == {"test_baseline[hard]"}
    assert (recorded.run(UPDATE).code, recorded.run().code) == (0, 0)


def test_records_of_a_file_that_is_gone_are_dropped_by_name_even_if_the_ids_are_in_use(recorded):
    baseline = recorded.path / "b.jsonl"
    other = recorded.write("other.jsonl", [CASES[0] | {"query": "q1", "gold": "d1"}])
    assert evaluate(other, lookup(SOUND), baseline=baseline, update_baseline=True)
    other.unlink()
    recorded.run(UPDATE, "-k", "q0")
    assert len(records(baseline)) == 7
    assert "no longer holds 1 removed case: q0" in recorded.run(UPDATE).text
