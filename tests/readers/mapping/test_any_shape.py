"""One judged set, written in random shapes, names and languages, is read rightly or asked about."""

import csv
import json
import os
import random
import warnings
from contextlib import suppress

import openpyxl
import pytest
import yaml

from pytest_ragcheck.core.errors import InputError
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.readers.importing import import_file
from pytest_ragcheck.readers.mapping.field_map import CaseMap

pytestmark = pytest.mark.extras

DRAWS = 2 * int(os.environ.get("RAGCHECK_DRAWS", 100))
QUERIES = [
    ["How long does the kiln cool?", "Which glaze is food safe?", "Who may fire the kiln?"],
    ["kiln cooling time", "safe glaze", "firing permit"],
    ["Wie lange kühlt der Ofen?", "Welche Glasur ist sicher?", "Wer darf brennen?"],
    ["窑要冷却多久", "哪种釉可以装食物", "谁可以烧窑"],
]
IDS = [
    "kiln-{}".format,
    "{}".format,
    "guide{}.md".format,
    "{:08x}".format,
    lambda n: "abcdefghijklmnopqrstuvwxyz"[n - 100] * 4,
]
QUERY_NAMES = ["query", "question", "Q", "userQuery", "search_term", "Frage", "问题", "xq"]
ID_NAMES = ["gold", "doc", "chunk_id", "doc_id", "docid", "file", "product_id", "source", "Dokument", "段落", "zz"]
LIST_NAMES = ["gold", "relevant", "judgments", "expected_sources", "docs", "chunk_ids", "Treffer", "结果"]
VERDICT_NAMES = ["grade", "rating", "relevance", "label", "ok", "type", "note", "result", "status", "Bewertung", "相关"]
AGAINST_NAMES = ["hard_negatives", "irrelevant", "avoid", "others", "falsch", "无关"]
# What is written for a relevant passage, and for one that is not.
VERDICTS = [
    (1, 0),
    (3, 0),
    (True, False),
    ("yes", "no"),
    ("Relevant", "Not relevant"),
    ("E", "I"),
    ("ja", "nein"),
    ("是", "否"),
]
KINDS = ["jsonl", "json", "wrapped", "yaml", "csv", "xlsx"]


def drawn(chance):
    """Records, the relevant ids of each query, and the map that reads them."""
    name_of = chance.choice(IDS)
    numbers = iter(chance.sample(range(100, 126), 15))
    judged = {}
    for query in chance.choice(QUERIES):
        verdicts = [True, False, *(chance.random() < 0.5 for _ in range(chance.randrange(3)))]
        chance.shuffle(verdicts)
        judged[query] = {name_of(next(numbers)): is_relevant for is_relevant in verdicts}
    query, id, many = (chance.choice(names) for names in (QUERY_NAMES, ID_NAMES, LIST_NAMES))
    verdict, against = chance.choice(VERDICT_NAMES), chance.choice(AGAINST_NAMES)
    yes, no = chance.choice(VERDICTS)
    shape = chance.choice(["rows", "numbered rows", "nested rows", "entries", "side by side", "by id", "two lists"])
    records = []
    for text, passages in judged.items():
        marks = {each: yes if is_relevant else no for each, is_relevant in passages.items()}
        entries = [{id: each, verdict: mark} for each, mark in marks.items()]
        good = [each for each in passages if passages[each]]
        rest, fields = {
            "rows": (entries, {"gold": id, "grade": verdict}),
            "numbered rows": (
                [{"id": len(records) + n} | each for n, each in enumerate(entries)],
                {"gold": id, "grade": verdict},
            ),
            "nested rows": (
                [{id: each, "by": [{verdict: mark}]} for each, mark in marks.items()],
                {"gold": id, "grade": f"by.{verdict}"},
            ),
            "entries": ([{many: entries}], {"gold": f"{many}.{id}", "grade": f"{many}.{verdict}"}),
            "side by side": ([{many: list(marks), verdict: list(marks.values())}], {"gold": many, "grade": verdict}),
            "by id": ([{many: marks}], {"gold": many}),
            "two lists": ([{many: good, against: sorted(passages.keys() - good)}], {"gold": many, "ignore": against}),
        }[shape]
        records += [{query: text} | each for each in rest]
    words = {str(yes).casefold(): 1, str(no).casefold(): 0} if shape != "two lists" else {}
    case_map = CaseMap({ours: (path,) for ours, path in (fields | {"query": query}).items()}, words)
    return records, {text: {each for each in passages if passages[each]} for text, passages in judged.items()}, case_map


def written(records, chance, folder):
    kind = chance.choice(KINDS)
    path = folder / f"set.{'json' if kind == 'wrapped' else kind}"
    cells = [
        [json.dumps(each, ensure_ascii=False) if isinstance(each, list | dict) else each for each in record.values()]
        for record in records
    ]
    if kind == "csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=chance.choice(",;\t")).writerows([list(records[0]), *cells])
    elif kind == "xlsx":
        book = openpyxl.Workbook()
        for row in [list(records[0]), *cells]:
            book.active.append(row)
        book.save(path)
    else:
        texts = {
            "jsonl": "\n".join(map(json.dumps, records)),
            "json": json.dumps(records, indent=1),
            "wrapped": json.dumps({"version": 2, "data": {"items": records}}),
            "yaml": yaml.safe_dump(records, allow_unicode=True, sort_keys=False),
        }
        path.write_text(texts[kind], encoding="utf-8")
    return path


def relevant(cases):
    assert len({case.query for case in cases}) == len(cases)
    return {case.query: {entry.id or entry.doc for entry in case.relevant} for case in cases}


@pytest.mark.parametrize("batch", range(5))
def test_a_judged_set_is_read_rightly_or_asked_about(tmp_path, batch):
    unasked = 0
    for seed in range(batch, DRAWS, 5):
        chance = random.Random(seed)
        records, right, case_map = drawn(chance)
        path = written(records, chance, tmp_path)
        gold_alone = CaseMap({ours: case_map.fields[ours] for ours in ("query", "gold")})
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with suppress(InputError):
                assert relevant(import_file(path).cases) == right, seed
                unasked += 1
            with suppress(InputError):
                assert relevant(read_cases([path], gold_alone)) == right, seed
            assert relevant(import_file(path, case_map).cases) == right, seed
            assert relevant(read_cases([path], case_map)) == right, seed
    assert unasked > 0
