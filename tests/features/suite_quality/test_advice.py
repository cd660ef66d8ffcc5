import json

import pytest

from pytest_ragcheck import Report, evaluate
from pytest_ragcheck.features.health.feature import CHECKS

from direct import lookup
from project import NO_HEALTH, XDIST, case

CORPUS = [{"id": f"p{n}", "doc": f"d{n // 2}.md", "text": f"The pot{n} stands on a shelf."} for n in range(80)]
EASY = [{"id": f"easy{n}", "query": "easy", "gold": "p0", "origin": "expert"} for n in range(30)]
HARD = [case(id, "p2", origin="expert") for id in ("hard", "harder", "hardest")]
RANKINGS = {"easy": ["p0"], "hard": ["p9"], "harder": ["p9"], "hardest": ["p9"]}
GATE = "expert: R@5 >= 0.9"
FIGURES = "expert: R@5 is 0.909, and 0.250 with each counted once, which would break gate[expert-R@5]"


def run(cases, rankings, checks=(), **settings):
    health = {"off": [name for name in CHECKS if name not in checks]}
    return evaluate(cases, lookup(rankings), health=health, **settings)


def advice(report):
    return [note for note in report.notes if note.startswith("advice: ")]


def test_repeats_are_advice_in_every_report_and_change_no_figure(tmp_path):
    report = run(EASY + HARD, RANKINGS, gates=[GATE])
    assert report.passed
    assert report.mean("R@5") == pytest.approx(30 / 33)
    (note,) = advice(report)
    assert FIGURES in note
    assert note in str(report)
    for name in ("r.json", "r.md", "r.html"):
        report.write(tmp_path / name)
        assert "0.250 with each counted once" in (tmp_path / name).read_text()


def test_a_group_says_that_repeats_are_meant():
    assert advice(run([each | {"group": "easy"} for each in EASY] + HARD, RANKINGS, gates=[GATE])) == []


def test_a_set_counts_once_with_the_mean_of_its_members():
    cases = [case("easy", "p0"), case("Easy?", "p0"), case("hard", "p2")]
    (note,) = advice(run(cases, RANKINGS | {"Easy?": ["p9"]}))
    assert "R@5 is 0.333, and 0.250 with each counted once; keep one" in note


def test_repeats_across_origins_move_only_the_mean_of_all():
    cases = [EASY[0], EASY[1] | {"origin": "logs"}, HARD[0]]
    (note,) = advice(run(cases, RANKINGS))
    assert "all: R@5 is 0.667, and 0.500 with" in note


def test_repeated_unanswerable_cases_lift_abstention():
    cases = [{"id": f"u{n}", "query": query, "unanswerable": True} for n, query in enumerate(["none"] * 3 + ["hard"])]
    (note,) = advice(run(cases, RANKINGS | {"none": []}, gates=["Abstain >= 0.7"]))
    assert "Abstain is 0.750, and 0.500 with each counted once, which would break" in note


def test_the_figure_without_copied_queries():
    copied = [{"id": f"c{n}", "query": CORPUS[n]["text"], "gold": f"p{n}", "origin": "expert"} for n in range(3)]
    rankings = RANKINGS | {each["query"]: [each["gold"]] for each in copied}
    (note,) = advice(run([*copied, EASY[0], HARD[0]], rankings, corpus=CORPUS))
    assert 'in 3 of 5 cases the query is copied from its gold (c0 "The pot0 stands on a shelf.", c1 "The pot1' in note
    assert "expert: R@5 is 0.800, and 0.500 without them" in note
    (note,) = advice(run(copied, rankings, corpus=CORPUS))
    assert "R@5 is 1.000, and rests on them alone" in note


def test_the_control_tells_of_a_suite_that_it_solves_and_still_passes():
    cases = [case(f"pot{n}", f"p{n}") for n in range(30)]
    rankings = {f"pot{n}": [f"p{n}"] for n in range(30)}
    report = run(cases, rankings, ["control"], corpus=CORPUS)
    assert [(check.status, check.message.split("\n")[0]) for check in report.checks] == [
        ("passed", "R@5 is 1.000, and plain BM25 has 1.000")
    ]
    (note,) = advice(report)
    assert "plain BM25 already solves the cases (R@5 1.000 on 30 cases, and the retriever 1.000)" in note
    assert advice(run(cases[:29], rankings, ["control"], corpus=CORPUS)) == []


def test_what_is_not_reached_is_in_every_report_and_optional_in_a_saved_one(tmp_path):
    report = run([EASY[0], HARD[0]], RANKINGS, corpus=[*CORPUS, {"id": "x", "doc": "d7.md", "text": "More."}])
    line = "no gold is in 38 of 40 documents (95% of the passages): d7.md, d10.md, d11.md and 35 more"
    assert line in report.summary(verbose=True)
    for name in ("r.md", "r.html", "r.json"):
        report.write(tmp_path / name)
    assert "| document d7.md | 3 | 4% |" in (tmp_path / "r.md").read_text().replace("\\", "")
    assert '["document d7.md","3","4%"' in (tmp_path / "r.html").read_text()
    assert Report.read(tmp_path / "r.json").coverage == report.coverage
    saved = json.loads((tmp_path / "r.json").read_text())
    assert saved.pop("coverage")["documents"]["largest"][0] == {"name": "d7.md", "passages": 3, "characters": 61}
    (tmp_path / "r.json").write_text(json.dumps(saved))
    assert Report.read(tmp_path / "r.json").coverage is None


@pytest.mark.parametrize("flags", [(), XDIST])
def test_pytest_gives_the_advice_and_stays_green(project, flags):
    project.write("corpus.jsonl", CORPUS)
    project.suite(EASY + HARD, RANKINGS, settings=f'corpus = "corpus.jsonl"\ngates = ["{GATE}"]')
    outcome = project.run(*NO_HEALTH, *flags)
    assert outcome.code == 0
    assert FIGURES in outcome.text
    assert "no gold is in 38 of 40 documents" in project.run("-v", *NO_HEALTH, *flags).text


def test_a_run_of_some_cases_gives_no_figure_for_the_whole(project):
    project.write("corpus.jsonl", CORPUS)
    project.suite(EASY + HARD, RANKINGS, settings='corpus = "corpus.jsonl"')
    outcome = project.run("-k", "easy1")
    assert "repeats another's" in outcome.text
    assert "counted once" not in outcome.text
    assert outcome.report["coverage"] is None
