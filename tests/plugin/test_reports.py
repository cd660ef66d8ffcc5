import pytest

from pytest_ragcheck.tools.main import main as rag_cases

from project import NO_HEALTH, case

CASES = [case(f"e{n}", origin="expert", group=n // 2) for n in range(4)] + [case("m", {"a": 2, "b": 1}, tags=["hard"])]
RANKINGS = {"e0": ["a"], "e1": ["x", "x", "a"], "e2": ["x"], "e3": ["z", "y", "a"], "m": ["b", "x", "a"]}
GATE = "--rag-gate=AP@3 >= 0.1"
HOSTILE = "<script>alert(1)</script> =1+1 | \x1b[31mred\x07 [link](http://x) @name\n# heading `"


def test_the_json_report(project):
    project.suite(CASES, RANKINGS)
    report = project.run(GATE).report
    assert (report["format"], report["k"], report["partial"], report["variants"]) == (1, 10, False, {})
    assert {name: each["n"] for name, each in report["cohorts"].items()} == {
        "all": 5,
        "expert": 4,
        "unspecified": 1,
        "hard": 1,
    }
    by_rank = {f"{name}@{rank}" for name in ("R", "Success") for rank in range(1, 11)}
    others = {f"{name}@{rank}" for name in ("P", "RR", "AP", "nDCG", "R_cap", "Judged") for rank in (5, 10)}
    assert (
        set(report["cohorts"]["all"]["measures"]) == set(report["cases"][0]["measures"]) == {*by_rank, *others, "AP@3"}
    )
    assert [report["cases"][1][key] for key in ("id", "origin", "hits")] == ["e1", "expert", ["x", "x", "a"]]
    assert {each["kind"] for each in report["checks"]} == {"gate", "health"}
    low, high = report["cohorts"]["expert"]["intervals"]["R@5"]
    assert 0 < low < 0.5 < report["cohorts"]["expert"]["measures"]["R@5"] < high <= 1


def test_the_terminal_shows_recall_at_each_rank_by_origin(project):
    project.suite(CASES, RANKINGS)
    assert "expert 4 0.250 0.250 0.750 0.750" in " ".join(project.run(GATE).text.split())
    text = project.run(GATE, "-v").text
    assert "expert (n=4)" in text
    assert "R@3 0.750 ████████████···· 1.000 ████████████████" in " ".join(text.split())


def test_a_partial_run_says_so_and_raises_no_mean(project):
    project.suite(CASES, RANKINGS)
    result = project.run("-k", "e0")
    assert (result.report["partial"], result.mean("R@5", "expert"), result.report["cohorts"]["expert"]["not_run"]) == (
        True,
        0.25,
        3,
    )
    assert "3 of 4 cases did not run" in result.text


def test_recall_by_the_golds_collection(project):
    hits = [{"id": "a", "collection": "hr"}, {"id": "x", "collection": "it"}]
    project.suite([case("q1"), case("q2", "x"), case("q3", "never")], dict.fromkeys(["q1", "q2", "q3"], hits))
    found = project.run(*NO_HEALTH).report["collections"]
    assert {name: each["measures"]["R@1"] for name, each in found["gold"].items()} == {"hr": 1, "it": 0, "(unknown)": 0}
    assert found["gold_slot_share"] == pytest.approx(1 / 3)


@pytest.mark.extras
def test_exports_read_by_ir_measures_give_our_numbers(project):
    import ir_measures

    project.suite(CASES, RANKINGS)
    result = project.run(GATE, "--rag-report=out/run.trec")
    assert rag_cases(["export", "cases.jsonl", "--format", "trec", "--out", "out"]) == 0
    names = ["R@2", "P@5", "nDCG@10", "AP@10", "RR@10", "Success@1", "Judged@5"]
    qrels, run = ir_measures.read_trec_qrels("out/qrels.txt"), ir_measures.read_trec_run("out/run.trec")
    theirs = ir_measures.calc_aggregate(map(ir_measures.parse_measure, names), list(qrels), list(run))
    assert {str(name): value for name, value in theirs.items()} == pytest.approx(
        {name: result.mean(name) for name in names}
    )
    assert project.run("--rag-run=out/run.trec", GATE).report["cohorts"] == result.report["cohorts"]


@pytest.mark.parametrize(
    "gate", [(), ("--rag-gate=R@5 >= 0",), ("--rag-gate=R@5 >= 1",)], ids=["fails", "missed", "gate"]
)
def test_users_text_stays_text(project, gate):
    project.suite([case(HOSTILE)], {HOSTILE: [{"id": HOSTILE, "text": HOSTILE}]})
    result = project.run(*gate, "-v", "--rag-report=r.md", "--rag-report=r.html", "--rag-report=r.trec")
    markdown, html, trec = ((project.path / f"r.{kind}").read_text() for kind in ("md", "html", "trec"))
    assert not {"\x1b", "\x07"} & set(result.text + markdown + html + trec)
    assert "\\x1b[31mred" in result.text
    assert not any(part in markdown for part in ("<script", "[link]", " @name", "\n# heading", "1+1 |"))
    assert "<script>alert" not in html
    assert len(trec.split()) == 6
    assert result.report["cases"][0]["query"] == HOSTILE


def test_markdown_fits_a_comment_and_leads_with_the_verdicts(project):
    queries = [f"{n} {'<long>' * 80}" for n in range(2000)]
    project.suite([case(query) for query in queries], dict.fromkeys(queries, ()))
    project.run("--rag-gates-only", "--rag-gate=R@5 >= 0.5", "--rag-report=r.md")
    markdown = (project.path / "r.md").read_text()
    assert len(markdown) < 65_536
    assert markdown.startswith("## ❌")
    assert markdown.index("gate all-R@5") < markdown.index("| cohort |")


def test_two_reports_are_compared(project, capsys):
    for name, cases, changes in (("a", CASES, {}), ("b", CASES[:4], {"e0": [], "e2": ["a"]})):
        project.suite(cases, RANKINGS | changes)
        project.run(GATE, f"--rag-report={name}.json")
    capsys.readouterr()
    assert rag_cases(["compare", "a.json", "b.json"]) == 0
    printed = capsys.readouterr().out
    for part in ("lost e0: R@10 1.00 -> 0.00", "won e2", "only in a.json, and not compared: m", "too small"):
        assert part in printed
    assert rag_cases(["compare", "a.json", "cases.jsonl"]) == 4
