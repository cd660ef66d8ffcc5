"""Each faulty application fails with its symptom in a few steps, and no sound one fails."""

import pytest

from pytest_ragcheck import evaluate, replay

from applications import engines, small

# One of each symptom. The others take a few seconds each, and are in the slow tier.
QUICK = (small.KeepsOldChunks, small.SkipsKnownText, small.KeepsOldVectors, small.NoScores, small.WholeDocuments)
QUICK += (small.DeletedRowsTakeSlots, small.AddsAgainOnReopen, small.RaisesOnceEmptied, small.NamesItsNeighbour)


def each_of(classes):
    marks = {True: (), False: pytest.mark.slow}
    return pytest.mark.parametrize("index", [pytest.param(each, marks=marks[each in QUICK]) for each in classes])


@pytest.fixture(autouse=True)
def no_wait(monkeypatch, tmp_path):
    monkeypatch.setattr("pytest_ragcheck.features.lifecycle.feature._PAUSE", 0)
    monkeypatch.chdir(tmp_path)


@each_of(small.FAULTY)
def test_a_fault_is_found_shrunk_and_replayed(index):
    symptom, most_steps = small.FAULTY[index]
    report = evaluate(lifecycle=index, health={"calls": 0})
    check = report.checks[0]
    assert (report.passed, check.status, check.data["symptom"]) == (False, "failed", symptom)
    assert len(check.data["steps"]) <= most_steps
    assert "did not happen again" not in check.message
    with pytest.raises(AssertionError) as raised:
        replay(index, check.data["steps"])
    assert check.message.startswith(str(raised.value))
    replay(next(each for each in index.__mro__ if each in small.SOUND), check.data["steps"])


@each_of(small.SOUND)
def test_a_sound_application_passes(index):
    steps, health = evaluate(lifecycle=index).checks
    assert (steps.status, health.status) == ("passed", "passed"), steps.message + health.message
    assert steps.data["steps_tried"] == 120


@pytest.mark.model
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "index",
    [
        pytest.param(each, marks=pytest.mark.matrix if each in (engines.Chroma, engines.LanceHybrid) else ())
        for each in engines.SOUND
    ],
)
def test_a_sound_application_on_a_real_engine_passes(index):
    report = evaluate(lifecycle=index)
    assert report.passed, report


@pytest.mark.matrix
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("k", [1, 3, 10, 50])
@pytest.mark.parametrize("index", small.SOUND)
def test_no_false_alarm_at_any_seed_or_k(index, k, seed):
    steps, _ = evaluate(lifecycle=index, lifecycle_seed=seed, k=k, health={"calls": 0}).checks
    assert steps.status == "passed", steps.message


def test_a_fault_of_one_branch_names_it():
    steps, _ = evaluate(lifecycle=small.OneBranchIsBuiltOnce, lifecycle_steps=3).checks
    assert "on the bm25 branch should return" in steps.message


def test_a_branch_that_options_run_is_checked_alone():
    class Index(small.OneBranchIsBuiltOnce):
        def search(self, query, k, only="vector"):
            return self.parts[only].search(query, k)

    assert evaluate(lifecycle=Index, lifecycle_steps=3).passed
    steps, _ = evaluate(lifecycle=Index, lifecycle_steps=3, branches={"words": {"only": "bm25"}}).checks
    assert "on the words branch should return" in steps.message


def test_a_search_that_never_finds_anything_fails_at_the_first_step():
    class Index(small.Vectors):
        def search(self, query, k):
            return []

    steps, health = evaluate(lifecycle=Index, lifecycle_steps=1).checks
    assert (steps.status, steps.data["symptom"], health.status) == ("failed", "lost", "failed")


def test_what_a_new_index_gets_wrong_too_is_left_to_the_health_checks():
    class Index(small.Vectors):
        def search(self, query, k):
            return [hit for hit in super().search(query, k) for _ in range(2)][:k]

    steps, health = evaluate(lifecycle=Index, lifecycle_steps=19).checks
    assert (steps.status, health.status, len(health.data["steps"])) == ("passed", "failed", 1)
    assert 'advisory = ["duplicates"]' in health.message
    assert 'check="health"' in health.data["test"]
    with pytest.raises(AssertionError, match="duplicates"):
        replay(Index, health.data["steps"], check="health")
    replay(Index, health.data["steps"], check="health", health={"advisory": ["duplicates"]})


def test_what_could_not_be_checked_is_said():
    steps, _ = evaluate(lifecycle=small.WholeDocuments, lifecycle_steps=5).checks
    scopes, changes, weak = steps.data["missing"]
    assert "search takes no scope" in scopes
    assert "delete, add after a delete, reopen; raise --rag-lifecycle-steps" in changes
    assert "a new index does not put them first" in weak


@pytest.mark.slow
def test_a_store_that_needs_settle_is_told_so(monkeypatch):
    monkeypatch.setattr("pytest_ragcheck.features.lifecycle.feature._PAUSE", 1.5)
    steps, _ = evaluate(lifecycle=small.Slow, lifecycle_steps=1, health={"calls": 0}).checks
    assert "give the class a settle()" in steps.message


@pytest.mark.model
def test_the_reference_retriever_passes_through_rag_index(capsys):
    steps, health = evaluate(lifecycle=engines.Reference, lifecycle_steps=25).checks
    assert (steps.status, health.status) == ("passed", "passed"), steps.message + health.message
    assert all(steps.data["tried"].values())
