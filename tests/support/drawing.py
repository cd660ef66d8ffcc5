"""Suites, faults in their files, and ways to run pytest, drawn at random. The cases are made by this code."""

import json
from dataclasses import dataclass, field
from importlib.util import find_spec

FLAWS = ["lost half", "swaps", "dead", "ignores scope", "ignores tenant", "one score", "moved"]
ORIGINS = ["easy", "easy", "hard", "hard", "model_drafted"]
TEXT_FIELDS = ["text", "text", "content", "page_content", "body", "snippet"]


@dataclass
class Suite:
    passages: list
    cases: list
    # The lines of ragcheck.toml, less those on what is tested and on the baseline.
    settings: list
    tables: list
    gates: list
    k: int
    terms: list = field(default_factory=list)
    passed: list = field(default_factory=list)


def draw_suite(rng):
    passages = []
    for n in range(rng.choice([8, 24, 48])):
        text = " ".join(f"w{rng.randrange(600)}" for _ in range(rng.choice([12, 12, 40])))
        passages.append({"id": f"p{n}", "text": text, "doc": f"kb/doc {n // 2}.md", "collection": f"c{n // 2 % 2}"})
    k = rng.choice([2, 5, 10])
    cases = [_draw_case(rng, n, passages) for n in range(rng.choice([1, 3, 8, 12]))]
    origins = sorted({case["origin"] for case in cases if "gold" in case})
    gates = []
    for _ in range(rng.choice([0, 1, 1, 2])):
        measure = rng.choice(["R", "Success", "nDCG", "RR", "Judged"])
        gates.append(f"{rng.choice(['all', *origins])}: {measure}@{k} >= {rng.choice([0.1, 0.3, 0.5, 0.8])}")
    if rng.random() < 0.1:
        gates = [f"all: Judged@{k} >= 0.01"]
    suite = Suite(passages, cases, [f"k = {k}", f"gates = {json.dumps(gates)}"], [], gates, k)
    if rng.random() < 0.3:
        _give_tenants(rng, suite)
    for chance, line in [(0.6, 'corpus = "corpus.jsonl"'), (0.15, 'advisory = ["R@1 >= 0.95"]')]:
        if rng.random() < chance:
            suite.settings.append(line)
    if rng.random() < 0.25:
        suite.settings.append('terms = ["terms.jsonl"]')
        suite.terms = [{"name": "some", "terms": ["kiln", rng.choice(["glaze", cases[0]["query"]])]}]
    tables = [
        '[branches]\nhead = { mode = "head" }',
        '[ablations.head]\nset = { mode = "head" }',
        "[sweeps]\nk = [1, 3]",
        f"[tolerance]\n{rng.choice(['lost = 1', 'drop = 0.2', 'order = 0.3'])}",
        '[health]\nadvisory = ["self_retrieval", "depth", "ties", "branch_alive"]',
    ]
    suite.tables = [table for table in tables if rng.random() < 0.2]
    # The retriever takes `idle`, and ignores it.
    rare_tables = [
        '[systems.idle]\nretriever = "app:plain"\nset = { idle = 1 }\nexpect = "R@1 within 1"',
        '[mutants]\nmust_notice = ["half_k"]',
    ]
    suite.tables += [table for table in rare_tables if rng.random() < 0.1]
    if rng.random() < 0.1 and not any("[sweeps]" in table for table in suite.tables):
        suite.tables.append("[sweeps]\nidle = [1, 2]")
    return suite


def _give_tenants(rng, suite):
    suite.passed = ["tenant"]
    suite.settings.append('pass = ["tenant"]')
    for passage in suite.passages:
        passage["tenant"] = passage["collection"].upper()
    for case in suite.cases[: rng.randint(1, len(suite.cases))]:
        case["tenant"] = case.get("scope", [rng.choice(["c0", "c1"])])[0].upper()
        case["every_hit"] = {"tenant": case["tenant"]}


def _draw_case(rng, number, passages):
    case = {"id": f"q {number}", "origin": rng.choice(ORIGINS)}
    if number and rng.random() < 0.1:
        return case | {"query": f"nothing {number}", "unanswerable": True}
    source = rng.choice(passages)
    words = source["text"].split()
    asked_of = rng.choice(passages) if rng.random() < 0.15 else source
    case["query"] = " ".join([*rng.sample(asked_of["text"].split(), 4), f"q{number}"])
    forms = [source["id"], {"doc": source["doc"]}, {"quote": " ".join(words[2:7])}, {"id": source["id"], "grade": 2}]
    case["gold"] = [rng.choice(forms)]
    other = rng.choice(passages)
    if other["doc"] != source["doc"]:
        if rng.random() < 0.25:
            case["gold"].append(other["id"])
        elif rng.random() < 0.06:
            case["forbidden"] = [rng.choice([other["id"], other["doc"]])]
    for chance, key, value in [(0.15, "scope", [source["collection"]]), (0.06, "within", 1), (0.3, "group", "talk")]:
        if rng.random() < chance:
            case[key] = value
    return case


def edit_cases(rng, cases, passages):
    """The cases as someone might edit them after the baseline was recorded. The first one stays."""
    edited = []
    for case in cases:
        edit = rng.choice([None, "query", "gold", "removed" if edited else None])
        if edit == "query":
            case = case | {"query": case["query"] + " ?"}
        elif edit == "gold" and "gold" in case and "forbidden" not in case:
            case = case | {"gold": [*case["gold"], {"any": [each["id"] for each in passages[:2]]}]}
        if edit != "removed":
            edited.append(case)
    return edited


def _marking(part, mark):
    return f"""
def pytest_collection_modifyitems(items):
    for item in items:
        if {part!r} in item.name:
            item.add_marker({mark!r})
"""


_SELECTIONS = [
    *[()] * 8,
    ("-m", "easy"),
    ("-m", "rag_case"),
    ("-m", "rag_gate or rag_baseline"),
    ("-m", "not rag_gate"),
    ("-m", "not rag_health"),
    ("-m", "rag_health"),
    ("-k", "0 or baseline"),
    ("--deselect", "cases.jsonl::test_gate"),
    ("cases.jsonl::test_case[q 0]",),
    ("--lf",),
]
_EXTRAS = [
    (0.15, ("-x",)),
    (0.05, ("--maxfail=2",)),
    (0.05, ("--stepwise",)),
    (0.05, ("--ff",)),
    (0.15, ("--rag-gates-only",)),
    (0.1, ("--rag-concurrency=3",)),
    (0.1, ("--rag-timeout=60",)),
    (0.05, ("--rag-latency",)),
    (0.03, ("--benchmark-only",)),
    (0.05, ("--timeout=120",)),
    (0.3, ("--rag-update-baseline",)),
    (0.2, ("--rag-no-passages",)),
    (0.03, ("--rag-report=NOTES.md",)),
]
_HOOKS = [
    *[""] * 14,
    "def pytest_collection_modifyitems(items):\n    items.reverse()",
    *(_marking(part, mark) for part in ("gate", "baseline", "test_case") for mark in ("skip", "xfail")),
    _marking("health", "skip"),
    _marking("test", "skip"),
]


def draw_way(rng, apart):
    """pytest's arguments, and the hooks of a conftest. Ways that start processes are drawn only if `apart`."""
    flags = list(rng.choice(_SELECTIONS))
    for chance, extra in _EXTRAS:
        if rng.random() < chance:
            flags += extra
    processes = rng.random()
    if apart and processes < 0.04 and "--stepwise" not in flags:
        flags += ["-n", "2"]
    elif apart and processes < 0.08 and find_spec("pytest_forked"):
        flags.append("--forked")
    return flags, rng.choice(_HOOKS)


def _cut_inside_a_line(rng, lines):
    number = rng.randrange(len(lines))
    return [*lines[:number], lines[number][: rng.randrange(1, len(lines[number]) - 1)]]


def _insert(line):
    def insert(rng, lines):
        number = rng.randrange(len(lines) + 1)
        return [*lines[:number], line, *lines[number:]]

    return insert


def _drop_a_line(rng, lines):
    number = rng.randrange(len(lines))
    return lines[:number] + lines[number + 1 :]


def _replace(old, new):
    return lambda rng, lines: [line.replace(old, new) for line in lines]


# Each gives the file's new lines, or None to delete it.
_ANY_FILE = {
    "deleted": lambda rng, lines: None,
    "has a conflict marker": _insert("<<<<<<< HEAD\n"),
    "has zero bytes": _insert("\0\0\0\0\n"),
    "is a pointer to large-file storage": lambda rng, lines: ["version 1\n", "oid sha256:00\n", "size 12\n"],
}
_JSONL = _ANY_FILE | {"emptied": lambda rng, lines: [], "cut inside a line": _cut_inside_a_line}
_RECORDS = _JSONL | {"has a line twice": lambda rng, lines: [*lines, lines[-1]]}
# A file of passages, terms or settings, or of cases with no baseline, that has lost whole lines
# cannot be told from one that was edited.
FILE_FAULTS = {
    "baseline.jsonl": _RECORDS
    | {
        "cut to its header": lambda rng, lines: lines[:1],
        "cut after a line": lambda rng, lines: lines[: rng.randrange(len(lines))],
        "lost a line": _drop_a_line,
        "has other labels": _replace('"label": "', '"label": "x'),
        "has other ids": _replace('"id": "', '"id": "x'),
    },
    "cases.jsonl": _RECORDS
    | {
        "misspells gold": _replace('"gold"', '"glod"'),
        "renames forbidden": _replace('"forbidden"', '"forbidden_ids"'),
        "misspells every_hit": _replace('"every_hit"', '"every_hits"'),
        "renames within": _replace('"within"', '"within_rank"'),
    },
    "corpus.jsonl": _RECORDS | {"misspells id": _replace('"id"', '"idd"')},
    "terms.jsonl": _JSONL,
    "ragcheck.toml": {
        "has a conflict marker": _ANY_FILE["has a conflict marker"],
        "misspells gates": _replace("gates", "gate"),
        "misspells a cohort": _replace('gates = ["', 'gates = ["x'),
    },
    "stored.trec": _JSONL
    | {
        "lost a query": lambda rng, lines: [line for line in lines if line.split()[0] != lines[0].split()[0]],
        "has NaN": lambda rng, lines: [" ".join([*lines[0].split()[:4], "nan", "tag\n"]), *lines[1:]],
    },
}
