import pytest

from project import NO_HEALTH, XDIST, case

CONFTEST = """
    import pytest

    @pytest.fixture
    def table():
        return {{"q": ["a"], "r": ["x", "a"]}}

    @pytest.fixture
    def rag_retriever(table):
        {before}
        return lambda query, k: table[query]
"""
BOOSTED = """
    def search(query, k, boost=0.25, margin=1):
        if boost < 0:
            raise ValueError("negative")
        return [("a", 2), ("x", 1)] if boost and margin else [("x", 2), ("a", 1)]
"""


def test_a_users_own_tests(project):
    project.suite([case("q", origin="expert", colour="red"), case("r")], code=BOOSTED)
    tests = """
        def test_each(rag_case, rag_result):
            assert rag_case.meta == {"colour": "red"}
            assert (rag_result.rank, rag_result.hits[0].score, rag_result.measure("recall@1")) == (1, 2, 1)
            assert "x" in rag_result.hits and "y" not in rag_result.hits

        def test_runs(rag_run, rag_no_boost, rag_zero_margin, rag_ablate):
            assert rag_run.mean("R@1", cohort="expert") == 1
            assert rag_no_boost["q"].rank == rag_zero_margin["r"].rank == 2
            assert rag_ablate(k=1, boost=1)["q"].ids == ["a"]

        def test_a_broken_variant_cannot_look_worse(rag_run, rag_ablate):
            assert rag_ablate(boost=-1).mean("R@1") < rag_run.mean("R@1")
    """
    project.write("test_mine.py", tests)
    result = project.run("test_mine.py", "-m", "not unspecified and not rag_health")
    assert result.items == {
        "test_each[q]": "passed",
        "test_runs": "passed",
        "test_a_broken_variant_cannot_look_worse": "failure",
        "test_case[q]": "passed",
    }


def test_a_test_of_a_result_cannot_pass_on_an_error(project):
    project.suite([case("q")], {"q": "raise"})
    project.write("test_mine.py", "def test_safe(rag_result): assert 'secret' not in rag_result.hits")
    assert "test_safe[q]" in project.run("test_mine.py").failed


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
@pytest.mark.parametrize("where", ["conftest.py", "tests/conftest.py"])
def test_the_retriever_fixture(project, where, how):
    project.write("cases.jsonl", [case("q"), case("r")])
    project.write("corpus.jsonl", [{"id": id, "text": id} for id in "ax"])
    project.write(where, CONFTEST.format(before=""))
    result = project.run("--rag-corpus=corpus.jsonl", *how)
    assert (result.code, result.mean("R@1"), result.report["partial"]) == (0, 0.5, False)


def test_a_flag_comes_before_the_fixture(project):
    project.suite([case("q")], {"q": ["x", "y", "a"]})
    project.write("conftest.py", CONFTEST.format(before=""))
    assert project.run().report["cases"][0]["rank"] == 3


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
def test_an_option_that_the_fixture_does_not_take_is_a_usage_error(project, how):
    project.write("cases.jsonl", [case("q"), case("r")])
    project.write("conftest.py", CONFTEST.format(before=""))
    project.run("--rag-set=boost=1", *how).assert_usage_error("does not take the option 'boost'")


def test_a_fixture_that_skips_is_not_green(project):
    project.write("cases.jsonl", [case("q")])
    project.write("conftest.py", CONFTEST.format(before="pytest.skip('no key')"))
    result = project.run(*NO_HEALTH)
    assert (result.code, result.failed) == (1, {"test_case[q]"})


@pytest.mark.parametrize("where", ["suite/conftest.py", "tests/deep/conftest.py"])
def test_a_fixture_in_the_wrong_place_is_told_where_to_go(project, where):
    project.write("suite/cases.jsonl", [case("q")])
    project.write("corpus.jsonl", [{"id": "a", "text": "q"}])
    project.write("tests/deep/test_it.py", "def test_it(rag_result): assert rag_result.rank")
    project.write(where, CONFTEST.format(before=""))
    result = project.run("tests", "--rag-corpus=corpus.jsonl", "--rag-set=mode=bm25", cases="suite")
    result.assert_usage_error(where, "in conftest.py or tests/conftest.py")


def test_a_second_retriever_cannot_borrow_the_firsts_answers(project):
    project.write("cases.jsonl", [case("q")])
    project.write("conftest.py", CONFTEST.format(before=""))
    test = "import pytest\n@pytest.mark.parametrize('table', [{'q': []}])\ndef test_it(table, rag_run): assert rag_run"
    project.write("test_it.py", test)
    project.run("test_it.py").assert_usage_error("varies table", "a run has one retriever")
