"""Invented files in the shapes of real judgment lists and of tools' exports, read through the commands."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.tools.main import main as rag_cases

from project import NO_HEALTH

# Each query, the passage that answers it, and one that does not.
JUDGED = {
    "How long does the kiln cool?": ("kiln-2", "glaze-1"),
    "Which glaze is food safe?": ("glaze-1", "clay-3"),
    "How do I store wet clay?": ("clay-3", "kiln-2"),
    "Who may fire the kiln?": ("kiln-1", "clay-1"),
}


@pytest.fixture
def import_(project, capsys):
    shutil.copytree(Path(__file__).parent / "inputs", project.path, dirs_exist_ok=True)

    def import_(arguments):
        """The exit code, and all that was printed."""
        return rag_cases(["import", "--out", "out", *shlex.split(arguments)]), "".join(capsys.readouterr())

    return import_


def imported(folder="out"):
    return [json.loads(line) for line in Path(folder, "cases.jsonl").read_text().splitlines()]


def recall_of(choice):
    report = evaluate("out/cases.jsonl", lambda query, k: [JUDGED[query][choice]], corpus="passages.jsonl")
    return report.mean("R@10")


@pytest.mark.parametrize(
    ("file", "asked", "answer"),
    [
        ("labelstudio.json", "choices", "--field grade=annotations.result.value.choices"),
        ("esci.csv", "--grade E=N --grade I=N", "--grade E=1 --grade I=0"),
        ("esci.csv --corpus passages.jsonl", "grade=esci_label", "--field grade=esci_label --grade E=3 --grade I=0"),
        ("german-judged.csv --corpus passages.jsonl", "grade=Bewertung", "--grade ja=1 --grade nein=0"),
        ("wands.csv --field grade=label", "--grade Exact=N", "--grade exact=2"),
        ("phoenix-doc-evals.csv", "which field holds the gold", "--field grade=label --grade unrelated=0"),
        ("pair-gold.jsonl", "supporting_facts.*.0", "--field doc=supporting_facts.*.0"),
    ],
)
def test_one_answer_gives_the_right_suite_and_no_wrong_command_is_offered(import_, file, asked, answer):
    code, said = import_(file)
    assert (code, asked in said, "rag-cases import" in said) == (4, True, False)
    assert import_(f"{file} {answer}")[0] == 0
    assert (len(imported()), recall_of(0), recall_of(1)) == (4, 1, 0)


@pytest.mark.parametrize(
    "arguments",
    [
        "comment-first.jsonl",
        "mlflow.jsonl",
        "mlflow.jsonl --field query=inputs.messages.content "
        "--field doc=expectations.expected_retrieved_context.doc_uri",
    ],
)
def test_read_with_no_question(import_, arguments):
    assert import_(arguments)[0] == 0
    assert (len(imported()), recall_of(0), recall_of(1)) == (4, 1, 0)


@pytest.mark.parametrize("file", ["langfuse-answers-only.json", "page-ids.jsonl"])
def test_no_field_is_offered_as_gold_without_a_reason(import_, file):
    code, said = import_(file)
    assert (code, "which field holds the gold" in said, "rag-cases import" in said) == (4, True, False)


def test_a_run_asks_and_then_reads_words_as_grades(import_, project):
    project.suite([], {query: [wrong] for query, (_, wrong) in JUDGED.items()})
    flags = ["--rag-field=gold=product_id", *NO_HEALTH]
    project.run(*flags, cases="esci.csv").assert_usage_error("--rag-field grade=esci_label --rag-grade E=N")
    result = project.run(*flags, "--rag-grade=E=1", "--rag-grade=I=0", cases="esci.csv")
    assert (result.code, result.mean("R@10"), len(result.failed)) == (1, 0, 4)


def test_grades_in_the_settings_and_in_evaluate(import_, project):
    project.write("ragcheck.toml", '[fields]\ngold = "product_id"\n[grades]\nExact = 2\nIrrelevant = 0')
    assert rag_cases(["check", "wands.csv"]) == 0
    report = evaluate("wands.csv", lambda query, k: [JUDGED[query][1]], grades={"Irrelevant": 1})
    assert report.mean("R@10") == 0.5


def test_grades_that_no_field_has_are_an_error(import_):
    code, said = import_("comment-first.jsonl --grade Exact=2")
    assert (code, "has none of the grades 'exact'" in said) == (4, True)


def test_the_corpus_says_what_a_name_is_through_its_own_map(import_, project):
    project.write("md/kiln.md", "It cools for twelve hours.")
    project.write("set.jsonl", [{"question": "How long does it cool?", "document": "kiln"}])
    assert "all gold is among the 1 passage" in import_("set.jsonl --corpus md")[1]
    project.write("rows.jsonl", [{"key": "kiln", "prose": "It cools for twelve hours."}])
    assert import_("set.jsonl --corpus rows.jsonl --passage id=key --passage text=prose --out other")[0] == 0
    assert (imported("other")[0]["gold"], rag_cases(["check", "other"])) == (["kiln"], 0)


def test_each_tenant_has_its_own_case(import_):
    assert import_("tenants.csv")[0] == 4
    assert import_("tenants.csv --pass tenant")[0] == 0
    assert evaluate("out", lambda query, k, tenant: [f"{tenant}-returns"]).mean("R@1") == 1
    assert [case["gold"] for case in imported()] == [["acme-returns"], ["globex-returns"]]


def test_the_printed_command_keeps_what_is_forbidden(import_):
    _, said = import_("forbid.jsonl")
    assert rag_cases(shlex.split(said.splitlines()[-2])[1:]) == 0
    report = evaluate("out", lambda query, k: [{"id": name, "doc": f"{name}.md"} for name in JUDGED[query]])
    assert ["forbidden hits were returned" in case.fails for case in report.cases] == [True] * 4


@pytest.mark.parametrize("fields", ["", "--field query=question", "--field query=qa.question --field gold=evidence"])
def test_a_stray_query_is_no_case(import_, fields):
    assert import_(f"stray-query.json {fields}")[0] == 0
    assert [case["gold"] for case in imported()] == [["D1:1"], ["D1:3"]]


def test_chunks_come_before_their_documents(import_):
    assert import_("chunks-and-docs.jsonl")[0] == 0
    assert [case["gold"][0][-9:] for case in imported()] == [f"chunk_00{number}" for number in range(4)]


def test_an_archived_item_is_left_out_and_named(import_):
    code, said = import_("langfuse.json")
    assert (code, len(imported()), "1 record whose status is ARCHIVED" in said) == (0, 3, True)
