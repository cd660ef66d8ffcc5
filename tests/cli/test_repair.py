import json
import subprocess
from pathlib import Path

import pytest

from pytest_ragcheck.cli.main import main as rag_cases
from pytest_ragcheck.model.corpus import Corpus, Passage
from pytest_ragcheck.scoring import nearest

from project import NO_HEALTH

INPUTS = Path(__file__).parents[1] / "scoring/inputs"
QUOTE = "A laptop can be returned within 30 days of delivery"
EDITED = QUOTE.replace("30", "14")
OTHER = "Our stores open from nine to six, except on Sundays."
LONG = " ".join(f"Rule {n} covers item {n}." for n in range(20))
OLD = {"doc": "old.md", "quote": QUOTE}


def passage(doc, text, number=0, **fields):
    return {"id": f"{doc}#{number}", "doc": doc, "text": text, **fields}


@pytest.fixture
def fix(project, capsys):
    """Runs --fix on one case, and gives the exit code, the gold afterwards, and what was printed."""

    def run(gold, passages, **fields):
        path = project.write("cases.jsonl", [{"query": "Can I return a laptop?", "gold": gold, **fields}])
        project.write("corpus.jsonl", passages)
        before = path.read_bytes()
        assert rag_cases(["check", "cases.jsonl", "--corpus=corpus.jsonl"]) == 1
        foreseen = capsys.readouterr().out.rpartition("--fix would repair ")[2].split()[0]
        assert path.read_bytes() == before
        code = rag_cases(["check", "cases.jsonl", "--corpus=corpus.jsonl", "--fix"])
        out = capsys.readouterr().out
        assert f"repaired {foreseen} of" in out
        assert rag_cases(["check", "cases.jsonl", "--corpus=corpus.jsonl"]) == code
        capsys.readouterr()
        return code, json.loads(path.read_text())["gold"], out

    return run


NEW = {"doc": "new.md", "quote": QUOTE}


@pytest.mark.parametrize(
    ("gold", "passages", "repaired"),
    [
        (OLD, [passage("new.md", QUOTE)], NEW),
        (OLD, [passage("old.md", OTHER), passage("new.md", QUOTE.upper())], NEW),
        (OLD, [passage("new.md", QUOTE[:24]), passage("new.md", QUOTE[25:], 1)], NEW),
        (OLD, [passage("new.md", f"{OTHER} {QUOTE}"), passage("new.md", f"{QUOTE}. Bye.", 1)], NEW),
        (OLD | {"grade": 3}, [passage("new.md", QUOTE)], NEW | {"grade": 3}),
        (OLD | {"page": 2}, [passage("old.md", OTHER, page=2), passage("old.md", QUOTE, 1, page=5)], OLD | {"page": 5}),
        (OLD | {"page": 2}, [passage("new.md", QUOTE, page=7)], NEW | {"page": 7}),
        (OLD | {"page": 2}, [passage("new.md", QUOTE)], NEW),
        (OLD, [passage("a/old.md", QUOTE), passage("b/old.md", OTHER)], OLD | {"doc": "a/old.md"}),
        (OLD | {"quote": LONG}, [passage("new.md", LONG)], NEW | {"quote": LONG}),
        ({"any": [OLD, "gone"], "grade": 2}, [passage("new.md", QUOTE)], {"any": [NEW, "gone"], "grade": 2}),
        ({"new.md": 2}, [passage("new.md", QUOTE)], [{"doc": "new.md", "grade": 2}]),
        ({"doc": "KB\\New"}, [passage("kb/new.md", QUOTE)], {"doc": "kb/new.md"}),
        (
            [{"doc": "a/x.md"}, {"doc": "a/x.md", "quote": QUOTE}],
            [passage("b/x.md", QUOTE)],
            [{"doc": "b/x.md"}, {"doc": "b/x.md", "quote": QUOTE}],
        ),
    ],
)
def test_certain_repairs(fix, gold, passages, repaired):
    code, after, out = fix(gold, passages)
    assert (code, after) == (0, repaired)
    assert "  before: " in out
    assert "  after:  " in out


@pytest.mark.parametrize(
    ("gold", "passages", "said"),
    [
        (OLD, [passage("old.md", f"Hello. {EDITED}. Bye.", page=3)], 'old.md#0 (doc old.md, page 3) has "14" for "30"'),
        (OLD, [passage("new.md", QUOTE.replace("can be", "can never be"))], 'new.md#0 (doc new.md) adds "never"'),
        (OLD, [passage("new.md", QUOTE.replace("30", "-30"))], 'has "-30" for "30"'),
        ({"quote": QUOTE}, [passage("new.md", QUOTE.replace("within ", ""))], 'lacks "within"'),
        ({"quote": "笔记本可以在三十天内退货"}, [passage("new.md", "笔记本可以在七天内退货")], 'has "七" for "三 十"'),
        (OLD, [passage("new.md", OTHER + " A shop.")], "has little of the quote"),
        (OLD, [passage("a.md", QUOTE), passage("b.md", QUOTE)], "stands in 2 documents: a.md, b.md"),
        (OLD, [passage("a.md", QUOTE), passage("b.md", QUOTE.replace("laptop", "lap-top"))], "stands in 2 documents"),
        (OLD, [passage("old.md", EDITED), passage("archive.md", QUOTE)], "may have been edited, and an old copy kept"),
        (OLD, [passage("new.md", EDITED), passage("archive.md", QUOTE)], "may have been edited, and an old copy kept"),
        (OLD, [passage("new.md", EDITED), passage("new.md", QUOTE, 9)], "may have been edited"),
        (OLD, [passage("new.md", f"{QUOTE} in May. {QUOTE} in June.")], "several places of new.md"),
        (OLD | {"page": 1}, [passage("old.md", EDITED, page=1), passage("old.md", QUOTE, 1, page=9)], "an old copy"),
        (OLD | {"page": 1}, [passage("old.md", QUOTE, page=2), passage("old.md", QUOTE, 1, page=9)], "pages 2, 9"),
        (OLD | {"quote": LONG}, [passage("new.md", LONG.replace("item 7", "item 70"))], "not have the quote word for"),
        (OLD | {"quote": "male staff get ten days off"}, [passage("new.md", "Female staff get ten days off")], "word"),
        (OLD | {"quote": "within 30 days"}, [passage("new.md", QUOTE)], "may stand in new.md by chance"),
        (OLD, [{"id": "7", "text": QUOTE}], "the passage 7, which has no doc"),
        ("old.md#4", [passage("old.md", OTHER), passage("old.md", QUOTE, 1)], "nearest to the query: old.md#1"),
        ("7", [{"id": "8", "doc": "7", "text": QUOTE}], "may as well be the id of a passage"),
        ({"doc": "v1/x.md"}, [passage("v2/x.md", QUOTE)], "nothing shows that it has the same text"),
        ({"doc": "v1/x.md"}, [passage("x.md", QUOTE)], "nothing shows that it has the same text"),
        ({"doc": "x.pdf"}, [passage("x.md", QUOTE)], "nothing shows that it has the same text"),
        ({"doc": "x.md"}, [passage("a/x.md", QUOTE), passage("b/x.md", OTHER)], "any of 2 documents"),
        ({"doc": "x.md", "page": 3}, [passage("x.md", QUOTE, page=2)], "a page with no quote"),
        ([OLD, NEW], [passage("new.md", QUOTE)], "already; remove the stale entry"),
        ([OLD, {"id": "new.md#0", "grade": 0}], [passage("new.md", QUOTE)], "judges new.md#0 not relevant"),
    ],
)
def test_what_is_left(fix, gold, passages, said):
    code, after, out = fix(gold, passages)
    assert (code, after) == (1, gold)
    assert said in out
    assert "left to you: " in out


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ({"forbidden": "hr/new.md"}, "the case forbids hr/new.md"),
        ({"forbidden": "hr/new.md#0"}, "the case forbids hr/new.md#0"),
        ({"forbidden": "hr/*"}, "the case forbids hr/*"),
        ({"forbidden": "secret/new.md"}, "the case forbids secret/new.md"),
        ({"scope": "public"}, "not known to be in the case's scope (public)"),
        ({"every_hit": {"tenant": "acme"}}, "has another tenant"),
    ],
)
def test_no_repair_breaks_a_rule_of_its_case(fix, rule, said):
    passages = [passage("hr/new.md", QUOTE, collection="hr", tenant="b"), passage("a.md", OTHER, collection="public")]
    code, after, out = fix(OLD, passages, **rule)
    assert (code, after) == (1, OLD)
    assert said in out


def test_two_labels_do_not_become_one(fix):
    second = OLD | {"doc": "older.md"}
    assert fix([OLD, second], [passage("new.md", QUOTE)])[:2] == (1, [NEW, second])


def test_a_document_does_not_follow_its_name_when_its_quotes_have_parted(fix):
    gold = [{"doc": "a/x.md"}, {"doc": "a/x.md", "quote": QUOTE}, {"doc": "a/x.md", "quote": OTHER}]
    code, after, _ = fix(gold, [passage("b/x.md", QUOTE), passage("b/y.md", OTHER)])
    assert (code, [entry["doc"] for entry in after]) == (1, ["a/x.md", "b/x.md", "b/y.md"])


def test_pages_that_all_move_by_one_are_pointed_out(fix):
    texts = [QUOTE, OTHER, "Invoices are sent on the first of each month."]
    gold = [{"doc": "a.pdf", "page": n, "quote": text} for n, text in enumerate(texts)]
    passages = [passage("a.pdf", text, n, page=n + 1) for n, text in enumerate(texts)]
    assert "all 3 pages move by +1" in fix(gold, passages)[2]


def test_a_sentence_that_a_deleted_document_shared_with_another_has_not_moved(fix):
    gold = [OLD, {"doc": "old.md", "quote": OTHER}, {"doc": "new.md"}]
    code, after, out = fix(gold, [passage("new.md", QUOTE)])
    assert (code, after) == (1, gold)
    assert "old.md seems to have been deleted" in out
    invoices = {"doc": "billing.md", "quote": "Invoices are sent on the first of each month"}
    _, after, _ = fix([*gold[:2], invoices], [passage("new.md", QUOTE), passage("new.md", invoices["quote"], 1)])
    assert after == [*gold[:2], invoices | {"doc": "new.md"}]


def commit():
    subprocess.run(["git", "add", "docs"], check=True)
    options = ["-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *options, "commit", "-qm", "Change the docs"], check=True)


@pytest.mark.parametrize("committed", [False, True])
def test_git_shows_that_a_quote_was_in_the_other_file_all_along(project, capsys, committed):
    subprocess.run(["git", "init", "-q"], check=True)
    project.write("docs/old.md", f"{QUOTE}. {OTHER}")
    staff = project.write("docs/staff.md", f"For staff alone: {QUOTE}.")
    commit()
    staff.rename("docs/new.md")
    project.write("docs/old.md", OTHER)
    if committed:
        commit()
    project.write("cases.jsonl", [{"query": "a", "gold": OLD}])
    assert rag_cases(["check", "cases.jsonl", "--corpus=docs", "--fix"]) == 1
    assert "git shows that staff.md had the quote already" in capsys.readouterr().out


@pytest.mark.parametrize("committed", [False, True])
def test_git_shows_that_the_other_file_is_an_archived_copy(project, capsys, committed):
    subprocess.run(["git", "init", "-q"], check=True)
    project.write("docs/old.md", QUOTE)
    commit()
    project.write("docs/archive/2020.md", QUOTE)
    project.write("docs/old.md", OTHER)
    if committed:
        commit()
    project.write("cases.jsonl", [{"query": "a", "gold": OLD}])
    assert rag_cases(["check", "cases.jsonl", "--corpus=docs", "--fix"]) == 1
    assert "archive/2020.md is a copy of old.md as it was" in capsys.readouterr().out


def test_a_deleted_document_is_not_taken_for_a_misspelt_one(fix):
    assert "did you mean" not in fix(OLD, [passage("cold.md", OTHER)])[2]


@pytest.mark.parametrize("committed", [False, True])
def test_git_shows_which_files_were_renamed(project, committed):
    subprocess.run(["git", "init", "-q"], check=True)
    old = [project.write(f"docs/{name}.md", text) for name, text in {"a": QUOTE, "b": OTHER, "c": LONG}.items()]
    commit()
    for path in old:
        path.unlink()
    for name, text in {"shop/returns": QUOTE, "b2": OTHER + " Or not.", "c1": LONG, "c2": LONG}.items():
        project.write(f"docs/{name}.md", text)
    if committed:
        commit()
    gold = [{"doc": "a.md"}, "a.md#0", {"doc": "docs/b2.md"}, {"doc": "b.md"}, {"doc": "c.md"}, "a.md#5"]
    path = project.write("cases.jsonl", [{"query": f"q{n}", "gold": each} for n, each in enumerate(gold)])
    assert rag_cases(["check", "cases.jsonl", "--corpus=docs", "--fix"]) == 1
    after = [json.loads(line)["gold"] for line in path.read_text().splitlines()]
    assert after == [{"doc": "shop/returns.md"}, "shop/returns.md#0", {"doc": "b2.md"}, *gold[3:]]


def test_an_id_follows_its_file_into_a_folder(project):
    subprocess.run(["git", "init", "-q"], check=True)
    old = project.write("docs/a.md", QUOTE)
    commit()
    old.unlink()
    project.write("docs/shop/a.md", QUOTE)
    path = project.write("cases.jsonl", [{"query": "a", "gold": {"a.md#0": 2}}])
    assert rag_cases(["check", "cases.jsonl", "--corpus=docs", "--fix"]) == 0
    assert json.loads(path.read_text())["gold"] == {"shop/a.md#0": 2}


def test_the_rest_of_the_file_stays_and_the_baseline_is_told_of(project, capsys):
    project.suite([], {"a": ["x#0"], "b": ["y#0"]}, settings='corpus = "corpus.jsonl"\nbaseline = "baseline.jsonl"')
    text = f'# ours\n{{"question":"a",  "expected_ids": {json.dumps(OLD)}, "by": "Jo"}}\n\n{{"query":"b","gold":"y#0"}}'
    path = project.write("cases.jsonl", text)
    project.write("corpus.jsonl", [passage("x", QUOTE) | {"doc": "old.md"}, passage("y", OTHER)])
    assert project.run("--rag-update-baseline", *NO_HEALTH).code == 0
    project.write("corpus.jsonl", [passage("x", QUOTE) | {"doc": "new.md"}, passage("y", OTHER)])
    assert rag_cases(["check", "cases.jsonl", "--fix"]) == 0
    assert "baseline.jsonl takes the 1 case for relabelled" in capsys.readouterr().out
    assert path.read_text() == text.replace("old.md", "new.md")
    outcome = project.run(*NO_HEALTH)
    assert outcome.code == 0
    assert "relabelled" in outcome.text


def test_a_file_that_cannot_be_edited_is_left(project, capsys):
    project.write("cases.jsonl", json.dumps([{"query": "a", "gold": OLD}]))
    project.write("corpus.jsonl", [passage("new.md", QUOTE)])
    assert rag_cases(["check", "cases.jsonl", "--fix"]) == 4
    assert "give --corpus" in capsys.readouterr().err
    assert rag_cases(["check", "cases.jsonl", "--fix", "--corpus=corpus.jsonl"]) == 1
    assert "left to you: cases.jsonl cannot be edited in place" in capsys.readouterr().out


def test_a_label_is_compared_with_a_few_passages_alone(monkeypatch):
    corpus = Corpus(Passage(f"p{n}", f"The pot {n} stands on a shelf of the studio.") for n in range(2000))
    compared = []
    likeness = nearest.likeness
    monkeypatch.setattr(nearest, "likeness", lambda quote, each: compared.append(each) or likeness(quote, each))
    quote = "pot 1500 stood on a shelf"
    best, *_ = nearest.Nearest(corpus, [quote]).versions(None, quote)
    assert (best.passage.id, best.differences) == ("p1500", ('has "stands" for "stood"',))
    assert len(compared) < 10


def test_a_document_given_as_an_id_and_a_name_without_its_extension(project):
    path = project.write("cases.jsonl", (INPUTS / "doc-as-id.jsonl").read_text())
    assert rag_cases(["check", "cases.jsonl", f"--corpus={INPUTS / 'docs-title'}", "--fix"]) == 0
    after = [json.loads(line)["gold"] for line in path.read_text().splitlines()]
    assert after == [[{"doc": "raku.md"}], {"doc": "shop.md"}]


def test_copied_queries_are_advice(capsys):
    assert rag_cases(["check", str(INPUTS / "copied.jsonl"), f"--corpus={INPUTS / 'copied.corpus.jsonl'}"]) == 0
    assert "in 6 of 6 cases the query is copied from its gold" in capsys.readouterr().out
    assert rag_cases(["check", str(INPUTS / "cut-word.jsonl"), f"--corpus={INPUTS / 'cut-word.corpus.jsonl'}"]) == 0
    assert "copied" not in capsys.readouterr().out


def test_a_document_most_of_whose_quotes_are_nowhere_was_deleted(fix):
    gold = [OLD, OLD | {"quote": OTHER}, OLD | {"quote": "Invoices are sent on the first of each month"}]
    assert fix(gold, [passage("new.md", QUOTE)])[:2] == (1, gold)
    assert fix(gold[:2], [passage("new.md", QUOTE)])[:2] == (1, [NEW, gold[1]])


def test_a_file_that_could_not_be_read_has_not_moved(project, capsys):
    project.write("docs/terms.pdf", "version https://git-lfs.github.com/spec/v1")
    project.write("docs/old-terms.md", QUOTE)
    path = project.write("cases.jsonl", [{"query": "a", "gold": {"doc": "terms.pdf", "quote": QUOTE}}])
    before = path.read_bytes()
    assert rag_cases(["check", "cases.jsonl", "--corpus=docs", "--fix"]) == 1
    assert "terms.pdf is still in the folder" in capsys.readouterr().out
    assert path.read_bytes() == before
