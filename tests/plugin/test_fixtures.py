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


NAMED = "import pytest\n@pytest.fixture(name='rag_retriever')\ndef mine(): return lambda query, k: []\n"
PLAIN = "import pytest\n@pytest.fixture\ndef rag_retriever(): return lambda query, k: []\n"
COMPUTED = NAMED.replace("'rag_retriever'", "'rag_' + 'retriever'")
IN_AN_OBJECT = """
    import pytest
    class Plugin:
        @pytest.fixture(name="rag_retriever")
        def mine(self): return lambda query, k: []
    def pytest_configure(config): config.pluginmanager.register(Plugin())
"""
# With these, the reference retriever passes.
REFERENCE = ("--rag-corpus=corpus.jsonl", "--rag-set=mode=bm25", "--rag-embedder=none", *NO_HEALTH)


@pytest.fixture
def run_with(project):
    """Runs a case that the reference retriever finds, in a project with these further files."""

    def run(files, *args):
        project.write("rag/cases.jsonl", [case("refunds")])
        project.write("corpus.jsonl", [{"id": "a", "text": "refunds"}, {"id": "x", "text": "kettles"}])
        project.write("pytest.ini", "[pytest]\npythonpath = .")
        for name, text in files.items():
            project.write(name, text.replace("lambda query, k:", "lambda query, k, mode:"))
        return project.run(*REFERENCE, *args, cases="rag")

    return run


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
@pytest.mark.parametrize(
    ("files", "args"),
    [
        ({"conftest.py": NAMED}, ()),
        ({"conftest.py": COMPUTED}, ()),
        ({"tests/conftest.py": NAMED}, ()),
        ({"test/conftest.py": NAMED}, ()),
        ({"conftest.py": IN_AN_OBJECT}, ()),
        ({"mine.py": NAMED, "conftest.py": "pytest_plugins = ['mine']"}, ()),
        ({"mine.py": NAMED, "tests/conftest.py": "from mine import *"}, ()),
        ({"mine.py": NAMED, "conftest.py": "from mine import mine", "tests/conftest.py": "from mine import *"}, ()),
        ({"tests/integration/conftest.py": NAMED}, ("tests/integration",)),
        ({"rag/conftest.py": NAMED}, ("rag",)),
    ],
    ids=lambda value: " ".join(value),
)
def test_the_users_fixture_is_tested_however_pytest_came_by_it(run_with, files, args, how):
    result = run_with(files, *args, *how)
    assert (result.code, result.report["retriever"]) == (1, "the rag_retriever fixture"), result.text
    assert result.mean("R@1") == 0


@pytest.mark.parametrize(
    "files",
    [
        {"rag/conftest.py": NAMED},
        {"tests/integration/conftest.py": PLAIN},
        {"tests/integration/conftest.py": "from installed import rag_retriever"},
        {"tests/test_it.py": NAMED},
        {"tests/test_it.py": "from pytest import fixture as given\n@given\ndef rag_retriever(): ..."},
        {"tests/test_it.py": "import pytest\nNAME = 'rag_retriever'\n@pytest.fixture(name=NAME)\ndef mine(): ..."},
        {"mine.py": NAMED, "rag/conftest.py": "from mine import *"},
    ],
    ids=" ".join,
)
def test_a_fixture_that_pytest_has_not_loaded_stops_the_run(run_with, files):
    run_with(files).assert_usage_error(f"fixture in {next(iter(files))}:", "move or import it there")


def test_a_second_fixture_beside_the_cases_stops_the_run(run_with):
    run_with({"rag/conftest.py": NAMED, "conftest.py": PLAIN}).assert_usage_error("in rag/conftest.py:", "rename it")


@pytest.mark.extras
@pytest.mark.parametrize("args", [("ours",), ("-o", "testpaths=ours")], ids=str)
def test_a_fixture_of_another_service_is_not_looked_for(run_with, args):
    files = {"theirs/tests/conftest.py": PLAIN, "ours/app.py": ""}
    assert run_with(files, *args).code == 0


def test_a_fixture_above_the_root_stops_the_run(run_with):
    result = run_with({"conftest.py": NAMED, "rag/pytest.ini": ""}, "-c", "rag/pytest.ini", "--confcutdir=rag")
    result.assert_usage_error("fixture in conftest.py:2")


@pytest.mark.extras
@pytest.mark.parametrize("how", [(), XDIST], ids=str)
@pytest.mark.parametrize("where", ["tests/deep/conftest.py", "tests/deep/test_it.py"])
def test_a_fixture_that_only_collection_shows_stops_the_run(run_with, where, how):
    files = {"tests/deep/test_other.py": "def test_other(): pass", where: COMPUTED}
    run_with(files, "tests", *how).assert_usage_error(f"fixture in {where}:2 cannot serve")


@pytest.mark.extras
def test_the_reference_retriever_is_tested_where_no_fixture_is_meant(run_with):
    files = {
        "app.py": "rag_retriever = object()",
        "rag/conftest.py": "# def rag_retriever(): is no longer here",
        "tests/test_app.py": "from app import rag_retriever\nNAME = 'rag_retriever'",
        "tests/test_broken.py": "def rag_retriever(",
        "build/conftest.py": NAMED,
        "other/conftest.py": NAMED,
    }
    result = run_with(files, "--ignore=other/conftest.py")
    assert (result.code, result.report["retriever"]) == (0, "the reference retriever (bm25)"), result.text


def test_the_cases_see_a_conftests_overrides_as_its_tests_do(project):
    project.write("cases.jsonl", [case("q")])
    project.write("tests/conftest.py", "import pytest\n@pytest.fixture\ndef table(): return {'q': ['x']}")
    lower = """
        import pytest
        @pytest.fixture(name="table")
        def extended(table): return {"q": [*table["q"], "a"]}
        @pytest.fixture
        def rag_retriever(table): return lambda query, k: table[query]
    """
    project.write("tests/deep/conftest.py", lower)
    project.write("tests/deep/test_it.py", "def test_it(rag_result): assert rag_result.rank == 2")
    assert project.run("tests/deep", *NO_HEALTH).items == {"test_it[q]": "passed", "test_case[q]": "passed"}


@pytest.mark.parametrize(
    ("scope", "takes", "test_takes", "how"),
    [
        ("function", "table", "rag_run", ()),
        pytest.param("function", "table", "rag_run", ("-n", "2"), marks=pytest.mark.slow),
        ("function", "request", "rag_run", ()),
        ("session", "table", "rag_retriever", ()),
    ],
)
def test_overriding_a_fixture_that_the_retriever_takes_stops_the_run(project, scope, takes, test_takes, how):
    project.write("cases.jsonl", [case("q")])
    table = f"import pytest\n@pytest.fixture(scope={scope!r})\ndef table(): return {{}}\n"
    value = "table" if takes == "table" else "request.getfixturevalue('table')"
    retriever = f"@pytest.fixture(scope={scope!r})\ndef rag_retriever({takes}):\n    hits = {value}\n"
    project.write("conftest.py", table.format("[]") + retriever + "    return lambda query, k: hits")
    project.write("test_it.py", table.format("['a']") + f"def test_it({test_takes}): pass")
    result = project.run("test_it.py", *NO_HEALTH, *how)
    result.assert_usage_error("test_it has its own table (test_it.py:2)", "a run has one retriever")


def test_a_test_outside_the_run_may_override_what_it_likes(project):
    project.write("cases.jsonl", [case("q")])
    shared = "\n    @pytest.fixture(scope='session')\n    def db(): pass\n"
    project.write("conftest.py", CONFTEST.format(before="").replace("table()", "table(db)") + shared)
    project.write("test_it.py", "import pytest\n@pytest.fixture\ndef table(db): pass\ndef test_it(table): pass")
    assert project.run("test_it.py", *NO_HEALTH).items == {"test_it": "passed", "test_case[q]": "passed"}


def test_a_fixture_with_params_is_refused(project):
    project.write("cases.jsonl", [case("q")])
    project.write("conftest.py", CONFTEST.format(before="").replace("fixture", "fixture(params=[1, 2])", 1))
    project.run().assert_usage_error("the params of table vary", "a run has one retriever")


def test_options_that_a_test_changes_do_not_reach_a_later_run(project):
    project.suite([case("q")], {"q": ["a"]})
    project.write(
        "test_it.py",
        """
        from pytest_ragcheck import evaluate

        def test_it(rag_run):
            rag_run.options["mode"] = "vector"
            try:
                assert evaluate("cases.jsonl").options == {}
            finally:
                del rag_run.options["mode"]
        """,
    )
    assert project.run("test_it.py").items["test_it"] == "passed"
