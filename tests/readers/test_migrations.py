"""A report of an earlier release gains what follows from it, and nothing else."""

import json
from pathlib import Path

import pytest

from pytest_ragcheck import Report
from pytest_ragcheck.core.errors import StoredFileError
from pytest_ragcheck.measures.measures import parse_measure
from pytest_ragcheck.tools.main import main

from plain import evaluate_alone
from project import case

RELEASE_1 = Path(__file__).parents[1] / "frozen/release_1/reports"
LATER_FIELDS = ("faults", "gold_ranks", "judged", "hit_details", "why", "gold_passages")
HITS = [{"id": id, "doc": f"{id}.md", "text": f"the text of {id}"} for id in ("x", "a", "b", "a")]


def run(gold, hits=HITS):
    return evaluate_alone([case("q", gold)], lambda query, k: hits)


def as_of_release_1(report, path):
    report.write(path)
    data = json.loads(path.read_text())
    for key in ("passed", "texts", "estimate"):
        del data[key]
    data["cases"] = [{key: each[key] for key in each if key not in LATER_FIELDS} for each in data["cases"]]
    path.write_text(json.dumps(data))
    return Report.read(path)


@pytest.mark.parametrize("name", ["suite", "index", "vector-index"])
def test_the_judgments_that_are_worked_out_give_the_stored_measures(name):
    report = Report.read(RELEASE_1 / f"{name}.json")
    stored = []
    worked_out = []
    for each in report.cases:
        for text, value in each.measures.items():
            measure = parse_measure(text, report.k)
            if each.has_enough_for(measure):
                stored.append(value)
                worked_out.append(measure(each.judged))
    assert len(stored) > 100
    assert worked_out == pytest.approx(stored)


@pytest.mark.parametrize("gold", [{"a": 2, "b": 1, "x": 0, "gone": 1}, [{"any": ["b", "a"]}, "b"]], ids=str)
def test_gold_that_is_ids_is_judged_as_the_run_judged_it(tmp_path, gold):
    new = run(gold)
    old = as_of_release_1(new, tmp_path / "r.json")
    assert (old.cases[0].gold_ranks, old.cases[0].judged) == (new.cases[0].gold_ranks, new.cases[0].judged)
    assert old.mean("nDCG@3") == new.mean("nDCG@3")
    with pytest.raises(StoredFileError, match="Tokens@2"):
        old.mean("Tokens@2")


@pytest.mark.parametrize(
    ("gold", "ranks"),
    [
        ([{"doc": "b.md"}], (3,)),
        ([{"doc": "gone.md"}, {"quote": "not there"}], (None, None)),
        ([{"doc": "b.md"}, "a", "gone"], ("unknown", 2, None)),
        ([{"any": ["b", {"doc": "a.md"}]}, "x"], ("unknown", 1)),
    ],
    ids=str,
)
def test_other_gold_has_a_rank_only_where_that_is_certain(tmp_path, gold, ranks):
    old = as_of_release_1(run(gold), tmp_path / "r.json")
    assert old.cases[0].gold_ranks == ranks
    with pytest.raises(StoredFileError, match="P@2"):
        old.mean("P@2")
    old.write(tmp_path / "again.json")
    assert Report.read(tmp_path / "again.json") == old


def test_hits_are_not_blamed_for_what_the_report_left_out(tmp_path):
    gold = [{"quote": "not there"}]
    assert "none has one" not in str(as_of_release_1(run(gold), tmp_path / "r.json"))


@pytest.mark.parametrize(("hits", "moves"), [(HITS, []), (HITS[1:], ["won"]), (HITS[:2], ["lost"])])
def test_compare_goes_by_recall_where_a_rank_is_unknown(tmp_path, capsys, hits, moves):
    gold = [{"doc": "b.md"}, {"doc": "a.md"}]
    as_of_release_1(run(gold), tmp_path / "old.json")
    run(gold, hits).write(tmp_path / "new.json")
    main(["compare", str(tmp_path / "old.json"), str(tmp_path / "new.json")])
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines() if " q: " in line] == moves


def test_an_interval_that_disagrees_with_p_gets_one_note(tmp_path):
    data = json.loads((RELEASE_1 / "suite.json").read_text())
    name, variant = next(iter(data["variants"].items()))
    for cohort in variant["cohorts"].values():
        cohort["change"] |= {"interval": [-0.5, 0.1], "p": 0.12}
    variant["cohorts"]["all"]["change"]["interval"] = [-0.5, -0.1]
    (tmp_path / "r.json").write_text(json.dumps(data))
    Report.read(tmp_path / "r.json").write(tmp_path / "again.json")
    note = f"{name} on all: the interval is an earlier release's and disagrees with p; go by p"
    assert str(Report.read(tmp_path / "again.json")).count(note) == 1
