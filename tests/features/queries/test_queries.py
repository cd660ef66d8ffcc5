"""A log of queries: what a variant changes on it, what can be expected, and what stays private."""

import itertools

import pytest

from pytest_ragcheck import InputError, Report, evaluate
from pytest_ragcheck.features.lifecycle.texts import texts_of

from project import XDIST, case
from serving import serving

BEFORE = {"same": ["a", "b"], "swapped": ["a", "b"], "half": ["a", "c"], "gone": ["d"], "new": [], "none": []}
AFTER = {"same": ["a", "b"], "swapped": ["b", "a"], "half": ["a", "e"], "gone": [], "new": ["b"], "none": []}
LOG = ["same"] * 4 + ["swapped", "SWAPPED ", "half", "gone", "new", "none"]
APP = f"""
def hits(ids):
    return [{{"id": id, "doc": f"{{id}}.md", "text": f"the words of passage {{id}} ..."}} for id in ids]

def search(query, k, mode="old", unused=0):
    return hits(({BEFORE} if mode == "old" else {AFTER})[query][:k])

def rival(query, k):
    return search(query, k, "new")
"""
PARAGRAPHS = [paragraph.text for paragraph in texts_of(None).by_name.values()]


@pytest.fixture(autouse=True)
def files(project):
    project.write("app.py", APP)
    project.write("log.txt", "\n".join(LOG))


def run(project, *args):
    given = ("--rag-queries=log.txt", "--rag-retriever=app:search", "--rag-report=report.json")
    return project.run(*given, *args, cases=None)


def changes(current, rival, **settings):
    return evaluate(None, current, queries="log.txt", systems={"next": rival}, **settings).variants["next"].queries


@pytest.mark.parametrize("more", [(), XDIST])
def test_the_figures_are_weighted_by_repeats(project, more):
    outcome = run(project, "--rag-system", "next=app:rival", *more)
    found = outcome.report["variants"]["next"]["queries"]
    assert (outcome.code, outcome.items["test_queries[all]"]) == (0, "passed")
    assert (found["n"], found["searches"], found["by"]) == (6, 10, "passages")
    assert [found[key] for key in ("overlap", "top_changed", "emptied", "filled")] == [0.75, 0.4, 0.1, 0.1]
    assert found["tokens"] == [7 * 15 / 10, 7 * 15 / 10]
    assert (found["no_longer_reached"]["n"], found["newly_reached"]) == (2, {"n": 1, "documents": ["e.md"]})
    assert found["noise"] == {"n": 6, "overlap": 1, "top_changed": 0}
    assert {each["query"] for each in found["most_changed"][:3]} == {"swapped", "gone", "new"}
    half = found["most_changed"][3]
    assert [(hit["id"], hit["in_both"]) for hit in half["after"]] == [("a", True), ("e", False)]
    assert "changes on 6 queries, asked 10 times" in outcome.text
    assert "0 won" not in outcome.text
    assert Report.read(project.path / "report.json").variants["next"].queries.most_changed[3].after[1].doc == "e.md"


def test_ablations_sweeps_and_stored_runs_are_compared_too(project):
    project.write("run.jsonl", [{"query": query, "hits": hits} for query, hits in AFTER.items()])
    flags = ("--rag-ablate", "new:mode=new", "--rag-sweep", "k=1,2", "--rag-system", "stored=run.jsonl")
    found = {name: each["queries"] for name, each in run(project, *flags).report["variants"].items()}
    overlaps = {name: (each["k"], each["overlap"]) for name, each in found.items()}
    assert overlaps == {"new": (10, 0.75), "k=1": (1, 1), "k=2": (2, 1), "stored": (10, 0.75)}


def test_trec_runs_are_matched_by_the_logs_ids(project):
    project.write("log.csv", "qid,query,count\n7,one,3\n8,two,1\n")
    project.write("old.trec", "7 Q0 a 1 1 x\n8 Q0 b 1 1 x\n")
    project.write("new.trec", "7 Q0 a 1 1 x\n8 Q0 c 1 1 x\n")
    report = evaluate(queries="log.csv", run="old.trec", systems={"next": "new.trec"})
    assert (report.passed, report.variants["next"].queries.overlap) == (True, 0.75)
    assert "it is not known how much of this is noise" in str(report)


@pytest.mark.parametrize(
    ("text", "searches"),
    [
        ("Query;Count\nsame;1,000\nhalf;1\n", None),
        ("Query;Count\nsame;30\nhalf;1\n", 31),
        ("query,count\nsame,30\nhalf,0\nsame,30\n", 3),
        ("query,frequency\nsame,30\nhalf,5\nhalf ,1\n", 36),
        ("query,count\nsame,30\nhalf,5\nTotal,35\n", 35),
    ],
)
def test_a_count_is_a_weight_only_if_no_query_is_repeated(project, text, searches):
    project.write("log.csv", text)
    settings = {"queries": "log.csv", "systems": {"next": "app:rival"}}
    if searches is None:
        with pytest.raises(InputError, match=r"log\.csv:2.*how often the query was asked"):
            evaluate(None, "app:search", **settings)
    else:
        assert evaluate(None, "app:search", **settings).variants["next"].queries.searches == searches


def test_a_store_that_gives_other_ids_and_spacing_changes_nothing():
    def search(query, k):
        return [{"id": f"p{n}", "text": text} for n, text in enumerate(PARAGRAPHS[:k])]

    def migrated(query, k):
        return [{"id": f"new-{hit['id']}", "text": f"{hit['text']}\n"} for hit in search(query, k)]

    found = changes(search, migrated)
    assert (found.overlap, found.top_changed) == (1, 0)


def test_json_lines_with_spaces_are_records(project):
    project.write("log.txt", '{ "query": "same", "email": "a@example.com" }\n')
    outcome = run(project, "--rag-system", "next=app:rival")
    assert (outcome.code, outcome.report["variants"]["next"]["queries"]["overlap"]) == (0, 1)


def test_an_error_in_the_log_shows_no_query_if_passages_are_hidden(project):
    project.write("log.csv", "my secret illness\n")
    flags = ("--rag-queries=log.csv", "--rag-retriever=app:search", "--rag-system=next=app:rival", "--rag-no-passages")
    outcome = project.run(*flags, cases=None)
    outcome.assert_usage_error("no header row")
    assert "secret" not in outcome.text


def test_a_log_runs_beside_the_cases(project):
    project.write("cases.jsonl", [case("half", "c")])
    outcome = project.run("--rag-queries=log.txt", "--rag-retriever=app:search", "--rag-system", "next=app:rival")
    found = outcome.report["variants"]["next"]
    assert (found["cohorts"]["all"]["lost"], found["queries"]["n"]) == (["half"], 6)


@pytest.mark.parametrize(
    ("expect", "passes"), [("Overlap@10 >= 0.75", True), ("overlap@10>=0.76", False), ("Overlap@1 >= 0.7", False)]
)
def test_an_overlap_can_be_expected(expect, passes):
    report = evaluate(
        None, "app:search", queries="log.txt", systems={"next": {"retriever": "app:rival", "expect": expect}}
    )
    assert report.passed is passes
    assert ("but it is" in str(report)) is not passes


def test_with_no_log_an_overlap_is_of_the_cases():
    systems = {"next": {"retriever": "app:rival", "expect": ["Overlap@2 >= 0.8", "R@2 within 1"]}}
    assert evaluate([case("same")], "app:search", systems=systems).passed
    assert not evaluate([case("same"), case("half")], "app:search", systems=systems).passed


def test_noise_is_measured_and_told_beside_a_broken_expectation():
    calls = itertools.count()

    def erratic(query, k):
        return ["a", f"x{next(calls)}"]

    systems = {"next": {"retriever": erratic, "expect": "Overlap@10 >= 0.9"}}
    report = evaluate(None, erratic, queries="log.txt", systems=systems)
    assert report.variants["next"].queries.noise.overlap == 0.5
    assert "the full system has an Overlap@10 of 0.500 with itself" in str(report)


def chunked(size, first=0, ids="{number}"):
    """It returns three paragraphs, in chunks of so many words."""

    def search(query, k):
        words = " ".join(PARAGRAPHS[first : first + 3]).split()
        texts = [" ".join(words[start : start + size]) for start in range(0, len(words), size)]
        return [{"id": ids.format(number=number), "text": text} for number, text in enumerate(texts)]

    return search


@pytest.mark.parametrize("ids", ["{number}", "uuid-{number}"])
def test_two_chunkings_are_compared_by_their_text(ids):
    same = changes(chunked(30), chunked(75, ids=ids))
    assert (same.by, same.top_changed) == ("text", 0)
    assert same.overlap > 0.85
    other = changes(chunked(30), chunked(75, first=10, ids=ids))
    assert (other.overlap, other.top_changed) == (0, 1)
    renamed = changes(chunked(30), chunked(30, ids=ids))
    assert (renamed.by, renamed.overlap) == ("passages", 1)


def test_hits_with_other_ids_and_no_text_are_compared_by_their_documents():
    found = changes(lambda query, k: [{"id": "1", "doc": "a"}], lambda query, k: [{"id": "x", "doc": "a"}])
    assert (found.by, found.overlap, found.tokens) == ("documents", 1, None)


def test_an_error_fails_the_run_and_a_dead_service_ends_it_at_once(project):
    report = evaluate(
        None,
        "app:search",
        queries="log.txt",
        systems={"next": lambda query, k: ["a"] * (1 // (query != "half"))},
    )
    assert (report.passed, report.variants["next"].queries.n) == (False, 5)
    assert "the system next met an error on 1 of 6 queries" in str(report)
    project.write("log.txt", "\n".join(f"query {number}" for number in range(500)))
    with serving(lambda request: request.reply("down", 500)) as server:
        report = evaluate(
            None, lambda query, k: ["a"], queries="log.txt", systems={"next": server.url + "/?q={query}&k={k}"}
        )
    assert (report.passed, len(server.seen)) == (False, 5)


def test_two_systems_that_return_nothing_do_not_agree():
    systems = {"next": {"retriever": lambda query, k: [], "expect": "Overlap@10 >= 0.9"}}
    assert "nothing was compared" in str(evaluate(None, lambda query, k: [], queries="log.txt", systems=systems))


@pytest.mark.parametrize("flags", [("--rag-sweep", "unused=1,2"), ("--rag-ablate", "other:unused=1")])
def test_an_option_that_changes_nothing_fails(project, flags):
    outcome = run(project, *flags)
    assert outcome.failed == {"test_queries[all]"}
    assert "changed no ranking" in outcome.text


def test_only_the_queries_that_a_report_shows_are_in_it(project):
    queries = [f"private{number}x" for number in range(50)]
    project.write("log.csv", "email,query\n" + "".join(f"me@example.org,{query}\n" for query in queries))
    project.write("app.py", "search = lambda query, k: ['a']\nrival = lambda query, k: ['b']")
    flags = ["--rag-queries=log.csv", "--rag-retriever=app:search", "--rag-system", "next=app:rival"]
    flags += [f"--rag-report=report.{kind}" for kind in ("json", "md", "html")]

    def shown(*more):
        outputs = [project.run(*flags, *more, cases=None).text]
        outputs += [
            (project.path / name).read_text() for name in ("report.json", "report.html", "report.md", "junit.xml")
        ]
        assert not any("example.org" in text for text in outputs)
        return [sum(query in text for query in queries) for text in outputs]

    assert shown() == [0, 10, 10, 0, 0]
    assert shown("-v") == [3, 10, 10, 0, 0]
    assert shown("-v", "--rag-no-passages") == [0] * 5


def test_no_error_shows_a_hidden_query(project):
    project.write("log.txt", "my secret & illness")
    with serving(lambda request: request.reply(f"cannot parse {request.path}", 400)) as server:
        systems = {"next": server.url + "/?q={query}&k={k}"}
        report = evaluate(None, lambda query, k: ["a"], queries="log.txt", systems=systems, passages_in_reports=False)
    report.write("report.json")
    assert not report.passed
    assert "illness" not in str(report) + (project.path / "report.json").read_text()


@pytest.mark.parametrize(
    ("flags", "settings", "part"),
    [
        ((), "", "there is none; give --rag-system"),
        (("--rag-gate", "R@5 >= 0.5", "--rag-sweep", "k=1"), "", "needs cases"),
        ((), '[ablations.new]\nset = {mode = "new"}\nexpect = "R@5 within 0.1"', "'R@5 within 0.1' needs cases"),
        ((), '[ablations.new]\nset = {mode = "new"}\nexpect = "Overlap@20 >= 0.9"', "a rank from 1 to 10"),
        ((), '[ablations.new]\nset = {mode = "new"}\nexpect = "Overlap@5 >= 90"', "at most 1"),
        ((), '[ablations.new]\nset = {mode = "new"}\nexpect = "expert: Overlap@5 >= 0.9"', "with no cohort"),
        (("--rag-report=log.txt", "--rag-sweep", "k=1"), "", "is an input of this run"),
    ],
)
def test_bad_input_is_a_usage_error(project, flags, settings, part):
    project.write("ragcheck.toml", settings)
    run(project, *flags).assert_usage_error(part)


def test_the_map_names_the_logs_column(project):
    project.write("log.jsonl", [{"body": {"asked": "half"}}])
    flags = ("--rag-queries=log.jsonl", "--rag-retriever=app:search", "--rag-system", "next=app:rival")
    project.run(*flags, cases=None).assert_usage_error("--rag-field")
    assert "changes on 1 query" in project.run(*flags, "--rag-field", "query=body.asked", cases=None).text


@pytest.mark.extras
def test_the_page_shows_both_rankings_as_text(project, browser):
    from report_page import Page

    markup = "<img src=x onerror=alert(1)>"
    project.write("log.jsonl", [markup])
    report = evaluate(None, chunked(30), queries="log.jsonl", systems={"next": chunked(30, first=10)})
    page = Page(browser, project.path / "report.html").show(report)
    assert page.texts("#changed h3") == [f"“{markup}”"]
    assert page.texts("#changed th") == ["rank", "full system", "next"]
    _, before, after = page.texts("#changed tbody tr:first-child td")
    assert before.startswith("− A honeybee colony")
    assert after.startswith("+ Magma rises")
    assert "Overlap@10" in page.texts("#queries th")
