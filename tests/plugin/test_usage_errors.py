import pytest

from project import case

GOOD = '{"id": "q", "query": "q", "gold": "a", "origin": "expert"}\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD + '{"query": "b", gold}\n', "cases.jsonl:2: not valid JSON"),
        (GOOD + GOOD, "cases.jsonl:2: duplicate id 'q', first at cases.jsonl:1"),
        ("\n", "cases.jsonl: there are no cases"),
        (GOOD.replace('"a"', "[]"), "cases.jsonl:1: the case has no relevant gold"),
        (GOOD.replace("expert", "skip"), "cases.jsonl:1: the origin 'skip'"),
        (GOOD.replace("}", ', "within": 11}'), "cases.jsonl:1: within is 11"),
    ],
)
def test_bad_cases(project, text, message):
    project.suite(text)
    result = project.run()
    result.assert_usage_error(message)
    assert result.text.count(message) == 1


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--rag-gate=exprt: R@5 >= 0.4"], "did you mean 'expert'?"),
        (["--rag-gate=R@50 >= 0.4"], "looks past the 10 hits"),
        (["--rag-gate=R@5 > 0.4"], "must read [COHORT:] MEASURE >= NUMBER"),
        (["--rag-gate=R@5 <= 40"], "could never fail"),
        (["--rag-gate=p95 <= 200"], "p95 <= 200ms"),
        (["--rag-set=boost=1"], "does not take the option 'boost'"),
        pytest.param(["--rag-set=boost=1", "-n", "2"], "does not take the option 'boost'", marks=pytest.mark.slow),
        (["--rag-set=k=1"], "--rag-k"),
        (["--rag-set=boost"], "must read KEY=VALUE"),
        (["--rag-ablate=no_boost"], "the ablation no_boost: the retriever app:search does not take"),
        (["--rag-ablate=no_bost"], "did you mean 'no_boost'?"),
        (["--rag-sweep=k=5,many"], "k must be a whole number"),
        (["--rag-branch=vector"], "NAME:KEY=VALUE"),
        (["--rag-retriever=nowhere:search"], "No module named 'nowhere'"),
        (["--rag-retriever=app:serch"], "did you mean 'search'?"),
        (["--rag-retriever=app"], "module:name"),
        (["--rag-retriever=app:RANKINGS"], "cannot search"),
        (["--rag-retriever=broken:search"], "ZeroDivisionError: division by zero; see broken.py:1"),
        (["--rag-retriever=app:search", "--rag-run=r.trec"], "give one"),
        (["--rag-run=r.trec", "--rag-set=a=1"], "a stored run takes none"),
        (["--rag-run="], "empty path"),
        (["--rag-k=0"], "1 or more"),
        (["--rag-cases=nope.jsonl"], "nope.jsonl: no such file"),
        (["--rag-cases=other"], "two settings files apply"),
        (["--rag-report=out.txt"], "must end in one of"),
        (["--rag-run=r.trec", "--rag-report=r.trec"], "would overwrite it"),
        (["--rag-lancedb=nope"], "nope: no such folder"),
        (
            ["--rag-corpus=corpus.jsonl", "--rag-terms=terms.jsonl"],
            "terms.jsonl:1: the corpus has no collection 'biling'",
        ),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_flags(project, args, message):
    project.suite(GOOD, {"q": ["a"]})
    project.write("broken.py", "1 / 0")
    project.write("other/ragcheck.toml", "")
    project.write("other/cases.jsonl", [case("z")])
    project.write("r.trec", "q Q0 a 1 1 x")
    project.write("corpus.jsonl", [{"id": "a", "text": "a", "collection": "billing"}])
    project.write("terms.jsonl", [{"name": "n", "terms": ["x"], "collection": "biling"}])
    project.run(*args).assert_usage_error(message)
    assert project.calls() == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('gates = [\n  "R@5 >= 0.1",\n  "exprt: R@5 >= 0.1",\n]', "ragcheck.toml:4: no case has the origin or tag"),
        ('[health]\noff = ["tie"]', "ragcheck.toml:3: there is no health check 'tie'; did you mean 'ties'?"),
        ('[ablations.no_boost]\nexpect = "R@5 falls"', "ragcheck.toml:3: 'R@5 falls' must read as"),
    ],
)
def test_bad_settings(project, settings, message):
    project.suite(GOOD, settings=settings)
    project.run().assert_usage_error(message)


def test_a_scope_that_the_corpus_lacks(project):
    project.suite([case("q", scope="hr")])
    project.write("corpus.jsonl", [{"id": "a", "text": "a", "collection": "it"}])
    project.run("--rag-corpus=corpus.jsonl").assert_usage_error("cases.jsonl:1: the corpus has no collection 'hr'")


def test_nothing_to_test(project):
    project.write("cases.jsonl", GOOD)
    project.run().assert_usage_error("--rag-retriever", "rag_retriever fixture in conftest.py or tests/conftest.py")


def test_a_gate_without_cases(project):
    project.run("--rag-gate=R@5 >= 0.9", cases=None).assert_usage_error("give --rag-cases")


def test_a_conftest_may_set_a_switch_to_any_true_or_false_value(project):
    project.suite([case("q")], {"q": ["a"]}, settings='baseline = "baseline.json"')
    project.write(
        "conftest.py",
        """
        def pytest_configure(config):
            config.option.rag_update_baseline = "1"
            config.option.rag_mutate = 0
            config.option.rag_no_passages = ""
        """,
    )
    result = project.run()
    assert result.code == 0, result.text
    assert (project.path / "baseline.json").exists()
    assert "mutants" not in {check["kind"] for check in result.report["checks"]}
    assert "--rag-no-passages" not in result.text


def test_another_plugins_flag_is_not_ours(project):
    project.write("conftest.py", "def pytest_addoption(parser): parser.addoption('--rag-model')")
    project.write("test_it.py", "def test_it(request): assert request.config.option.rag_model == 'small'")
    assert project.run("--rag-model=small", cases=None).items == {"test_it": "passed"}


@pytest.mark.parametrize("flag", ["--rag-config", "--rag-baseline"])
def test_a_flag_that_brings_checks_is_given_once(project, flag):
    project.suite([case("q")], {"q": ["a"]})
    project.run(f"{flag}=one", f"{flag}=two").assert_usage_error(f"{flag} is given twice, as one and two")
    project.write("pytest.ini", f"[pytest]\naddopts = {flag}=one {flag}=two")
    project.run().assert_usage_error("given twice")


def test_a_typed_flag_overrides_addopts_and_says_so(project):
    project.suite([case("q")], {"q": ["a"]})
    assert project.run("--rag-config=ragcheck.toml", "--rag-config=./ragcheck.toml").code == 0
    project.write("pytest.ini", "[pytest]\naddopts = --rag-config=strict.toml")
    result = project.run("--rag-config=ragcheck.toml")
    assert (result.code, result.report["notes"]) == (
        0,
        ["--rag-config=strict.toml is not used: --rag-config=ragcheck.toml takes its place"],
    )


@pytest.mark.parametrize("flag", ["--rag-k=1000000000", "--rag-sweep=k=5,100001", "--rag-ablate=deep:k=100001"])
def test_k_has_a_limit(project, flag):
    project.suite([case("q")], {"q": ["a"]})
    project.run(flag).assert_usage_error("the limit is 100,000")
    project.suite([case("q")], {"q": ["a"]}, settings="k = 100001")
    project.run().assert_usage_error("ragcheck.toml:2", "the limit is 100,000")
