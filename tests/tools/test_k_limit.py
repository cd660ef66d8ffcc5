"""k is at most 100,000."""

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.errors import InputError
from pytest_ragcheck.measures.measures import reported_ranks
from pytest_ragcheck.tools.main import main
from ragcheck_retriever.cli import main as rag_index

from project import case


@pytest.fixture
def score(tmp_path):
    (tmp_path / "qrels").write_text("q 0 a 1\n")
    (tmp_path / "run").write_text("q Q0 a 1 1.0 mine\n")
    return lambda *flags: main(["score", str(tmp_path / "qrels"), str(tmp_path / "run"), *flags])


@pytest.mark.parametrize("flags", [["-k", "100001"], ["-m", "R@100001"], ["-m", "R@1000000000", "--json"]], ids=str)
def test_score_refuses_a_deeper_k_or_cutoff(score, capsys, flags):
    assert score(*flags) == pytest.ExitCode.USAGE_ERROR
    assert "100,000" in capsys.readouterr().err


def test_score_takes_the_limit(score, capsys):
    assert score("-m", "R@100000") == 0
    assert capsys.readouterr().out.split()[-1] == "1.0000"


@pytest.mark.extras
def test_rag_index_refuses_a_deeper_k(tmp_path, capsys):
    assert rag_index(["search", str(tmp_path), "query", "-k", "1000000000"]) == pytest.ExitCode.USAGE_ERROR
    assert "-k is 1,000,000,000, and the limit is 100,000" in capsys.readouterr().err


@pytest.mark.parametrize("flag", ["--rag-k=1000000000", "--rag-sweep=k=5,100001", "--rag-ablate=deep:k=100001"])
def test_pytest_refuses_a_deeper_k(project, flag):
    project.suite([case("q")], code="def search(query, k): return ['a']")
    result = project.run(flag)
    assert result.code == pytest.ExitCode.USAGE_ERROR
    assert "the limit is 100,000" in result.text


@pytest.mark.parametrize(
    "settings", [{"k": 100_001}, {"sweeps": {"k": [100_001]}}, {"ablations": {"deep": {"set": {"k": 10**9}}}}], ids=str
)
def test_evaluate_refuses_a_deeper_k(settings):
    with pytest.raises(InputError, match="the limit is 100,000"):
        evaluate([{"query": "q", "gold": "a"}], lambda query, k: ["a"], **settings)


def test_rag_ablate_refuses_a_deeper_k(project):
    project.suite([case("q")], code="def search(query, k): return ['a']")
    project.write("test_it.py", "def test_it(rag_ablate): rag_ablate(k=100_001)")
    result = project.run("test_it.py")
    assert result.code != 0
    assert "the limit is 100,000" in result.text


def test_reports_at_the_limit_stay_small(tmp_path):
    report = evaluate([{"query": "q", "gold": "a"}], lambda query, k: ["a"], k=100_000)
    assert report.passed
    assert report.mean("R@100000") == 1
    # The page's style and scripts take over 60,000 bytes, whatever it shows.
    for name, most in {"r.json": 60_000, "r.md": 60_000, "r.html": 120_000, "r.trec": 60_000}.items():
        report.write(tmp_path / name)
        assert (tmp_path / name).stat().st_size < most


def test_only_a_very_deep_k_has_fewer_ranks():
    assert set(reported_ranks(10_000)) >= set(range(50, 10_001, 50))
    assert len(reported_ranks(100_000)) == 60
