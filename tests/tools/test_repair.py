import json
import subprocess
from pathlib import Path

import pytest

from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.readers import editing
from pytest_ragcheck.tools.main import main as rag_cases
from pytest_ragcheck.tools.repair import nearest

from project import NO_HEALTH

INPUTS = Path(__file__).parents[1] / "measures/inputs"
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
MISSPELT = {"doc": "New", "quote": QUOTE}


@pytest.mark.parametrize(
    ("gold", "passages", "repaired"),
    [
        (MISSPELT, [passage("new.md", QUOTE.upper()), passage("other.md", QUOTE)], NEW),
        (MISSPELT, [passage("new.md", QUOTE[:24]), passage("new.md", QUOTE[25:], 1)], NEW),
        (MISSPELT | {"grade": 3}, [passage("new.md", QUOTE)], NEW | {"grade": 3}),
        (OLD | {"page": 2}, [passage("old.md", OTHER, page=2), passage("old.md", QUOTE, 1, page=5)], OLD | {"page": 5}),
        (MISSPELT | {"page": 2}, [passage("new.md", QUOTE, page=7)], NEW | {"page": 7}),
        (MISSPELT | {"quote": LONG}, [passage("new.md", LONG)], NEW | {"quote": LONG}),
        ({"any": [MISSPELT, "gone"], "grade": 2}, [passage("new.md", QUOTE)], {"any": [NEW, "gone"], "grade": 2}),
        ({"new.md": 2}, [passage("new.md", QUOTE)], [{"doc": "new.md", "grade": 2}]),
        ({"doc": "KB\\New"}, [passage("kb/new.md", QUOTE)], {"doc": "kb/new.md"}),
        ([{"doc": "NEW"}, MISSPELT], [passage("new.md", QUOTE)], [{"doc": "new.md"}, NEW]),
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
        (OLD, [passage("new.md", QUOTE)], 'may have had it all along; if it moved there, write "doc": "new.md"'),
        (OLD, [passage("old.md", OTHER), passage("new.md", QUOTE)], 'write "doc": "new.md"'),
        (OLD, [passage("new.md", QUOTE[:24]), passage("new.md", QUOTE[25:], 1)], 'write "doc": "new.md"'),
        (OLD | {"page": 2}, [passage("new.md", QUOTE, page=7)], 'write "doc": "new.md", "page": 7'),
        ([{"doc": "a/x.md"}, OLD | {"doc": "a/x.md"}], [passage("b/x.md", QUOTE)], 'write "doc": "b/x.md"'),
        (OLD, [passage("a.md", QUOTE), passage("b.md", QUOTE)], "stands in 2 documents or more: a.md, b.md"),
        (OLD, [passage("old.md", EDITED), passage("archive.md", QUOTE)], "may have had it all along"),
        (OLD | {"page": 1}, [passage("old.md", EDITED, page=2), passage("old.md", QUOTE, 1, page=9)], "an old copy"),
        (OLD | {"page": 1}, [passage("old.md", EDITED, page=1), passage("old.md", QUOTE, 1, page=9)], "an old copy"),
        (OLD | {"page": 1}, [passage("old.md", QUOTE, page=2), passage("old.md", QUOTE, 1, page=9)], "pages 2, 9"),
        (MISSPELT | {"quote": LONG}, [passage("new.md", LONG.replace("item 7", "item 70"))], "not found word for word"),
        (MISSPELT | {"quote": "male staff get ten days"}, [passage("new.md", "Female staff get ten days")], "word for"),
        (OLD, [{"id": "7", "text": QUOTE}], "the passage 7, which has no doc"),
        ("old.md#4", [passage("old.md", OTHER), passage("old.md", QUOTE, 1)], "nearest to the query: old.md#1"),
        ("7", [{"id": "8", "doc": "7", "text": QUOTE}], "may as well be the id of a passage"),
        ({"doc": "v1/x.md"}, [passage("v2/x.md", QUOTE)], "is the same document; if it is, write"),
        ({"doc": "v1/x.md"}, [passage("x.md", QUOTE)], "is the same document; if it is, write"),
        ({"doc": "x.pdf"}, [passage("x.md", QUOTE)], "is the same document; if it is, write"),
        ({"doc": "x.md"}, [passage("x.md.txt", QUOTE)], "nothing shows which document"),
        ("x.md", [{"id": "a/x.md", "doc": "a/x.md", "text": QUOTE}], "an id does not say which text"),
        ({"doc": "x.md"}, [passage("a/x.md", QUOTE), passage("b/x.md", OTHER)], "any of 2 documents"),
        ({"doc": "x.md", "page": 3}, [passage("x.md", QUOTE, page=2)], "a page with no quote"),
        ([MISSPELT, NEW], [passage("new.md", QUOTE)], "already; remove the stale entry"),
        ([MISSPELT, {"id": "new.md#0", "grade": 0}], [passage("new.md", QUOTE)], "judges new.md#0 not relevant"),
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
    gold = OLD | {"doc": "HR/New"}
    code, after, out = fix(gold, passages, **rule)
    assert (code, after) == (1, gold)
    assert said in out


def test_two_labels_do_not_become_one(fix):
    second = OLD | {"doc": "NEW"}
    assert fix([MISSPELT, second], [passage("new.md", QUOTE)])[:2] == (1, [NEW, second])


def test_a_page_moves_by_one_only_if_the_suite_counts_pages_as_the_corpus_does(fix):
    passages = [passage("a.pdf", OTHER, page=1), passage("a.pdf", QUOTE, 1, page=3)]
    stale = {"doc": "a.pdf", "page": 2, "quote": QUOTE}
    from_zero = [{"doc": "a.pdf", "page": 0, "quote": OTHER}, stale]
    code, after, out = fix(from_zero, passages)
    assert (code, after) == (1, from_zero)
    assert "may count pages otherwise" in out
    sound = {"doc": "a.pdf", "page": 1, "quote": OTHER}
    assert fix([sound, stale], passages)[:2] == (0, [sound, stale | {"page": 3}])


def commit():
    subprocess.run(["git", "add", "docs"], check=True)
    options = ["-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *options, "commit", "-qm", "Change the docs"], check=True)


@pytest.mark.parametrize("history", ["no git", "not committed", "committed"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"old.md": f"{QUOTE}. {OTHER}", "staff.md": f"Staff: {QUOTE}."}, {"staff.md": f"Staff: {QUOTE}."}),
        ({"old.md": f"{QUOTE}. {OTHER}", "staff.md": QUOTE}, {"old.md": OTHER, "new.md": QUOTE}),
        ({"old.md": QUOTE}, {"old.md": "Nothing is taken back.", "archive.md": f"Withdrawn. {QUOTE}"}),
        ({"old.md": QUOTE, "staff.md": QUOTE}, {"staff.md": QUOTE}),
        ({"old.md": QUOTE, "staff.md": QUOTE}, {"team.md": QUOTE}),
        ({"old.md": QUOTE, "staff.md": OTHER}, {"staff.md": QUOTE}),
    ],
    ids=["shared sentence", "sharer renamed", "archived", "duplicate", "duplicate renamed", "rewritten alike"],
)
def test_a_label_never_moves_to_another_file_that_has_its_text(project, before, after, history):
    old = [project.write(f"docs/{name}", text) for name, text in before.items()]
    if history != "no git":
        subprocess.run(["git", "init", "-q"], check=True)
        commit()
    for path in old:
        path.unlink()
    for name, text in after.items():
        project.write(f"docs/{name}", text)
    if history == "committed":
        commit()
    gold = [OLD, {"doc": "old.md"}, "old.md#0"]
    path = project.write("cases.jsonl", [{"query": f"q{n}", "gold": each} for n, each in enumerate(gold)])
    written = path.read_bytes()
    assert rag_cases(["check", "cases.jsonl", "--corpus=docs", "--fix"]) == 1
    assert path.read_bytes() == written


def test_the_name_of_a_deleted_file_is_no_misspelling_of_another(project):
    subprocess.run(["git", "init", "-q"], check=True)
    old = project.write("docs/docs/index.md", QUOTE)
    project.write("docs/index.md", OTHER)
    commit()
    old.unlink()
    project.write("cases.jsonl", [{"query": "a", "gold": {"doc": "docs/index.md"}}])
    assert rag_cases(["check", "cases.jsonl", "--corpus=docs", "--fix"]) == 1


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
    gold = [{"doc": "a.md"}, "a.md#0", {"doc": "docs/b2.md"}, OLD | {"doc": "a.md"}]
    gold += [{"doc": "b.md"}, {"doc": "c.md"}, "a.md#5"]
    path = project.write("cases.jsonl", [{"query": f"q{n}", "gold": each} for n, each in enumerate(gold)])
    assert rag_cases(["check", "cases.jsonl", "--corpus=docs", "--fix"]) == 1
    after = [json.loads(line)["gold"] for line in path.read_text().splitlines()]
    moved = {"doc": "shop/returns.md"}
    assert after == [moved, "shop/returns.md#0", {"doc": "b2.md"}, OLD | moved, *gold[4:]]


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
    project.write("corpus.jsonl", [passage("x", QUOTE) | {"doc": "Old.md"}, passage("y", OTHER)])
    assert rag_cases(["check", "cases.jsonl", "--fix"]) == 0
    assert "baseline.jsonl takes the 1 case for relabelled" in capsys.readouterr().out
    assert path.read_text() == text.replace("old.md", "Old.md")
    outcome = project.run(*NO_HEALTH)
    assert outcome.code == 0
    assert "relabelled" in outcome.text


def test_a_file_that_cannot_be_edited_is_left(project, capsys):
    project.write("cases.jsonl", json.dumps([{"query": "a", "gold": MISSPELT}]))
    project.write("corpus.jsonl", [passage("new.md", QUOTE)])
    assert rag_cases(["check", "cases.jsonl", "--fix"]) == 4
    assert "give --corpus" in capsys.readouterr().err
    assert rag_cases(["check", "cases.jsonl", "--fix", "--corpus=corpus.jsonl"]) == 1
    assert "left to you: cases.jsonl cannot be edited in place" in capsys.readouterr().out


def test_a_label_is_compared_with_a_few_passages_alone(monkeypatch):
    corpus = Corpus(Passage(f"p{n}", f"The pot {n} stands on a shelf of the studio.") for n in range(2000))
    compared = []
    likeness = nearest._likeness
    monkeypatch.setattr(nearest, "_likeness", lambda quote, each: compared.append(each) or likeness(quote, each))
    quote = "pot 1500 stood on a shelf"
    best, *_ = nearest.Nearest(corpus, [quote]).versions(None, quote)
    assert (best.passage.id, best.differences) == ("p1500", ('has "stands" for "stood"',))
    assert len(compared) < 10


def test_a_document_given_as_an_id_is_repaired_and_a_stem_needs_no_repair(project):
    path = project.write("cases.jsonl", (INPUTS / "doc-as-id.jsonl").read_text())
    assert rag_cases(["check", "cases.jsonl", f"--corpus={INPUTS / 'docs-title'}", "--fix"]) == 0
    after = [json.loads(line)["gold"] for line in path.read_text().splitlines()]
    assert after == [[{"doc": "raku.md"}], {"doc": "shop"}]


def test_copied_queries_are_advice(capsys):
    assert rag_cases(["check", str(INPUTS / "copied.jsonl"), f"--corpus={INPUTS / 'copied.corpus.jsonl'}"]) == 0
    assert "in 6 of 6 cases the query is copied from its gold" in capsys.readouterr().out
    assert rag_cases(["check", str(INPUTS / "cut-word.jsonl"), f"--corpus={INPUTS / 'cut-word.corpus.jsonl'}"]) == 0
    assert "copied" not in capsys.readouterr().out


def test_each_file_is_written_once(project, monkeypatch):
    project.write("corpus.jsonl", [passage(f"d{n}.md", QUOTE) for n in range(4)])
    for name in "ab":
        cases = [{"query": f"{name}{n}", "gold": [{"doc": f"D{n}"}, {"doc": f"D{n + 1}"}]} for n in range(3)]
        project.write(f"cases-{name}.jsonl", cases)
    written = []
    write_files = editing.write_files
    monkeypatch.setattr(editing, "write_files", lambda files: written.extend(files) or write_files(files))
    assert rag_cases(["check", ".", "--corpus=corpus.jsonl", "--fix"]) == 0
    assert [path.name for path in written] == ["cases-a.jsonl", "cases-b.jsonl"]
    assert rag_cases(["check", ".", "--corpus=corpus.jsonl"]) == 0


def test_a_read_only_file_is_left_and_the_others_are_repaired(project, capsys):
    project.write("corpus.jsonl", [passage("new.md", QUOTE)])
    locked, other = (project.write(f"cases-{name}.jsonl", [{"query": name, "gold": MISSPELT}]) for name in "ab")
    locked.chmod(0o444)
    assert rag_cases(["check", ".", "--corpus=corpus.jsonl", "--fix"]) == 1
    assert "left to you: cases-a.jsonl is read-only" in capsys.readouterr().out
    assert [json.loads(path.read_text())["gold"] for path in (locked, other)] == [MISSPELT, NEW]


def test_a_field_that_the_gold_was_not_read_from_is_not_rewritten(project):
    project.write("corpus.jsonl", [passage("new.md", QUOTE)])
    path = project.write("cases.jsonl", [{"query": "a", "gold": "new.md", "reviewed": "new.md"}])
    before = path.read_bytes()
    assert rag_cases(["check", "cases.jsonl", "--corpus=corpus.jsonl", "--field=gold=reviewed", "--fix"]) == 1
    assert path.read_bytes() == before


@pytest.mark.extras
def test_a_file_that_could_not_be_read_has_not_moved(project, capsys):
    project.write("docs/terms.pdf", "version https://git-lfs.github.com/spec/v1")
    project.write("docs/old-terms.md", QUOTE)
    path = project.write("cases.jsonl", [{"query": "a", "gold": {"doc": "terms.pdf", "quote": QUOTE}}])
    before = path.read_bytes()
    assert rag_cases(["check", "cases.jsonl", "--corpus=docs", "--fix"]) == 1
    assert "terms.pdf is still in the folder" in capsys.readouterr().out
    assert path.read_bytes() == before
