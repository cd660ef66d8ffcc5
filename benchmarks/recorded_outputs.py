"""Record all that a user sees of many runs, and compare two recordings, to show that a change alters no output.

./dev python benchmarks/recorded_outputs.py record OUT_DIR [--quick] [--only NAME...] [-n 2]
./dev python benchmarks/recorded_outputs.py compare DIR_A DIR_B

A scenario is a list of commands, run in a scratch folder that has a toy suite. Each command's exit code and output are
kept, with every file that it wrote. Only commands and documented names are used, so the package's modules may move.
"""

import argparse
import difflib
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("RAGCHECK_DATA", ROOT.parent / "shared" / "data")).resolve()
# The checkout whose package is on the path. Its entry points count, since the installed ones may be another checkout's.
TESTED = Path(find_spec("pytest_ragcheck").origin).resolve().parents[1]
PROJECT = tomllib.loads((TESTED / "pyproject.toml").read_text())["project"]

TOY = '''
import json, math, re
from collections import Counter
from functools import cache
from pytest_ragcheck import Branch, Description, NotChecked, Verdict

PASSAGES = [json.loads(line) for line in open("corpus.jsonl")]
HALVES = [{**p, "id": f"{p['id']}-{n}", "text": p["text"].split(". ")[n]} for p in PASSAGES for n in (0, 1)]
FAULTS = """lost reversed shifted start query_start all_words case twice stale constant leak late quota limit dead
    unordered raises""".split()

def words(text): return re.findall(r"\\w+", text.lower())
def halves(): return HALVES
SPREAD = Counter(word for p in PASSAGES for word in set(words(p["text"])))
@cache
def weights(text, end): return {word: math.log(100 / SPREAD[word]) for word in words(text)[:end]}

def search(query, k, *, scope=None, filters=None, fault="", mode="", boost=1, margin=1, floor=0, half=False, idle=0):
    if fault == "raises" and sum(query.encode()) % 7 == 0:
        raise RuntimeError("no answer from postgres://toy:made-up-1234@db/toy")
    asked = re.findall(r"\\w+", query) if fault == "case" else words(query)[: 2 if fault == "query_start" else None]
    hits = []
    for n, p in enumerate(HALVES if half else PASSAGES):
        known = weights(p["text"], 15 if fault == "start" else None)
        score = sum(known.get(word, 0) for word in dict.fromkeys(asked))
        if (scope and p["collection"] not in scope and fault not in ("leak", "late")) or score <= floor: continue
        if filters and p["tenant"] != filters["tenant"] and fault != "leak": continue
        if (fault == "lost" and n % 3 == 0) or (fault == "all_words" and not set(asked) <= set(known)): continue
        score += boost * (p["collection"] == "shop") + margin * (n % 5) / 4 + n / 1000
        hits.append({**(PASSAGES[n - 1] if fault == "shifted" else p), "score": round(score, 4)})
    hits.sort(key=lambda hit: -hit["score"])
    if fault == "quota":
        hits = [h for h in hits if h in [x for x in hits if x["collection"] == h["collection"]][: k // 3]]
    if fault == "twice": hits = [copy for hit in hits for copy in (hit, {**hit, "id": hit["id"] + "b"})]
    if fault == "dead" or mode == "dead": hits = [{**p, "score": 1 / n} for n, p in enumerate(PASSAGES, 1)]
    hits = hits[: 3 if fault == "limit" else k]
    if fault == "late": hits = [hit for hit in hits if not scope or hit["collection"] in scope]
    if fault == "stale": hits = [{**hit, "text": hit["text"][::-1]} for hit in hits]
    if fault == "constant": hits = [{**hit, "score": 1} for hit in hits]
    if fault == "unordered": hits.sort(key=lambda hit: hit["id"])
    return hits[::-1] if fault == "reversed" else hits

def ids(query, k): return [hit["id"] for hit in search(query, k)]
async def later(query, k, *, scope=None, filters=None):
    return search(query, k, scope=scope, filters=filters, fault="start")
def hybrid(query, k, *, scope=None, filters=None, fault=""):
    fts = search(query, 30, scope=scope, filters=filters)
    vector = search(query, 30, scope=scope, filters=filters, fault=fault, boost=0)
    return {"hits": vector[:k], "branches": {"fts": fts, "vector": vector}, "stages": {"fused": vector}}

class Described:
    def search_batch(self, queries, k, *, mode=""): return [search(query, k, mode=mode) for query in queries]
    def rag_describe(self, options):
        branches = {"words": Branch({"mode": "fts"}, kind="fts"), "meaning": Branch({"mode": "dead"}, kind="vector")}
        return Description(name="toy", corpus=PASSAGES, branches=branches, limits={"TOP_K": 4}, notes=["a remark"])

def sees_all(context):
    hits = context.search(context.corpus[0].text, 3)
    yield Verdict("passed", f"{context.k} {context.seed} {len(context.cases)} {list(context.branches)}", {"n": {1}})
    yield Verdict("advisory", f"{[r.case.id for r in context.sample]} {len(context.results)} {hits[0].id}")
def objects(context): return Verdict("failed", "it objects", {"share": 0.5})
def abstains(context): raise NotChecked("needs more")
def breaks(context): raise KeyError("oops")
'''

OWN_TESTS = """
def test_each(rag_case, rag_result):
    c, r = rag_case, rag_result
    print(c.id, c.query, c.origin, c.tags, c.meta, [(g.id, g.doc, g.quote, g.page, g.grade) for g in c.gold])
    print(r.case.id, r.ids, r.rank, r.missed, r.error, r.repeats, list(r.gold_ranks.values()), "d1#0" in r.hits)
    print(list(r.branches), list(r.stages), c.gold and r.measure("R@5"))
    assert c.id != "q3"

def test_runs(rag_run, rag_ablate, rag_no_boost, rag_zero_margin):
    for run in (rag_run, rag_ablate(k=5, fault="lost"), rag_no_boost, rag_zero_margin):
        print(run.mean("R@5"), run.mean("nDCG@5", cohort="support"), run["q1"].ids, len(run.cohort("odd")))
"""

FIXTURE = "import pytest, toy\n\n@pytest.fixture\ndef rag_retriever():\n    return toy.search\n"

MARKS = """
import pytest
def pytest_collection_modifyitems(items):
    for item in items:
        if "support" in item.name or "q1" in item.name: item.add_marker(pytest.mark.xfail)
        if "logs" in item.name or "ties" in item.name: item.add_marker(pytest.mark.skip)
"""

API = '''
import json, toy
from pytest_ragcheck import InputError, Report, evaluate

cases = [json.loads(line) for line in open("cases.jsonl")]

def show(name, report):
    report.write(f"{name}.json")
    for each in (report, Report.read(f"{name}.json")):
        print(each, bool(each), each.has_cases, each.has_cases and each.mean("R@3", cohort="support"), sep="\\n")
        for field in """k retriever options origins passed failures partial probes retries notes tokenizer estimate
            cohorts misses measurements variants sweeps collections mutants coverage""".split():
            print(field, plain(getattr(each, field), json.load(open(f"{name}.json"))[field]))
        for c in each.cases:
            print(c.id, c.query, c.status, c.rank, c.missed, c.measures, c.error, c.fails, c.ids)
            print([(g.id, g.doc, g.quote, g.page, len(g.any), g.grade) for g in c.gold])
            print(c.why and (str(c.why.cause), c.why.stage, c.why.ranks, c.why.message), c.origin, c.tags, c.label)
            print([(h.id, h.score, h.text, h.doc, h.collection, h.explanation, h.page) for h in c.hits[:1]])
        for c in each.checks:
            print(c.kind, c.name, c.status, c.message, c.deselected, json.dumps(c.data, default=str, sort_keys=True))
    for suffix in ("md", "html"): report.write(f"{name}.{suffix}")

def plain(value, stored):
    """The attributes that the JSON report names, without the names of internal classes."""
    if isinstance(value, tuple) and stored: return tuple(map(plain, value, stored))
    if not isinstance(stored, dict): return str(value)
    if hasattr(value, "keys"): return {key: plain(value.get(key), stored[key]) for key in stored}
    return {key: plain(getattr(value, key), stored[key]) for key in stored if hasattr(value, key)}

show("green", evaluate("cases.jsonl", config="green.toml", baseline="new.jsonl", update_baseline=True))
show("red", evaluate("rules.jsonl", config="red.toml", why=True, mutate=True, health={"extra": [toy.objects]}))
show("list", evaluate(cases, toy.hybrid, corpus=toy.PASSAGES, tokenizer=toy.words, systems={"ids": toy.ids}))
show("alone", evaluate(retriever=toy.Described))
for keywords in [{"k": 0}, {"k": "5"}, {"gate": []}, {"gates": 3}, {"health": {"off": ["tie"]}}, {"options": {"x": 1}},
    {"baseline": "none.jsonl"}, {"update_baseline": True}, {"tolerance": {"lost": -1}}, {"sweeps": {"k": []}},
    {"systems": {"a": {}}}, {"pass_": ["gold"]}, {"run": "none.trec"}, {"timeout": -1}, {"cases": []},
    {"cases": None, "gates": ["R@5 >= 1"]}, {"mutants": {"must_notice": ["revers"]}}, {"ablations": {"a": {}}}]:
    try: print(keywords, evaluate(**{"cases": cases, "retriever": toy.search, **keywords}).passed)
    except InputError as error: print(keywords, error)
'''

FAULTS = """
import toy
from pytest_ragcheck import evaluate

for fault in toy.FAULTS:
    for name, cases in [("cases", "cases.jsonl"), ("alone", None)]:
        report = evaluate(cases, toy.search, corpus="corpus.jsonl", options={"fault": fault}, why=bool(cases))
        report.write(f"{fault}-{name}.json")
        print(report)
"""

ZOO = """
import json, pathlib, sys, tempfile
from postgres import find_programs, running_server
from pytest_ragcheck import evaluate
from zoo.catalog import ZOO
from zoo.specimen import load

with tempfile.TemporaryDirectory(dir=".") as folder, running_server(find_programs()) as url:
    folder = pathlib.Path(folder).absolute()
    data = load("scifact", pathlib.Path(sys.argv[1]), folder, lambda: url)
    for name, specimen in ZOO.items():
        if specimen.engine == sys.argv[2] and data.name in specimen.corpora:
            built = specimen.on(data)
            evaluate(built.cases, built.search, corpus=built.corpus).write(folder / "report.json")
            report = json.loads((folder / "report.json").read_text())
            kept = {key: report[key] for key in ("probes", "checks")}
            pathlib.Path(f"{name}.json").write_text(json.dumps(kept, indent=1))
"""

BASE = 'retriever = "toy:search"\ncorpus = "corpus.jsonl"\n'

GREEN = """
gates = ["R@5 >= 0.5", "support: nDCG@10 >= 0.4", "odd: mrr@10 >= 0.3", "Abstain >= 0.3", "R@300tok >= 0.3",
    "Tokens@5 <= 900", "Judged@5 >= 0.01", "P@1 >= 0.1", "AP@10 >= 0.1", "model_drafted: Success@10 >= 0.1"]
advisory = ["logs: R_cap@3 >= 0.99"]
terms = ["terms.jsonl"]
ablations.no_boost.expect = "R@10 within 0.3"
ablations.zero_margin = {}
ablations.lossy = { set = { fault = "lost" }, expect = ["support: R@5 drops >= 0.05"] }
sweeps = { k = [3, 10, 20], floor = [0, 5, 9] }
systems.plain = { retriever = "toy:later" }
systems.halves = { set = { boost = 3, k = 20 }, expect = "R@5 within 0.5" }
mutants.must_notice = ["reverse"]
health = { extra = ["toy:sees_all", "toy:abstains"], advisory = ["ties"], off = ["distractors"], seed = 1 }
"""

RED = """
gates = ["R@5 >= 0.99", "odd: nDCG@10 <= 0.1", "Abstain >= 1", "Tokens@5 <= 10", "support: Abstain >= 0.5"]
terms = ["leaky.jsonl", "leaky.txt"]
pass = ["filters"]
options = { fault = "leak" }
leakage = { min_words = 4, allow = [{ term = "no such term", reason = "a title" }] }
ablations.no_boost.expect = "R@5 drops >= 0.5"
ablations.idle = { set = { idle = 1 } }
ablations.broken = { set = { fault = "raises" } }
sweeps = { idle = [1, 2], fault = ["lost", "raises"] }
systems.worse = { retriever = "toy:later", expect = "nDCG@10 rises >= 0.1" }
systems.halves = { set = { half = true }, corpus = "toy:halves" }
health = { extra = ["toy:breaks"], calls = 300, set = { boost = 0 } }
"""

SETTINGS = {
    "ragcheck": "",
    "green": GREEN,
    "red": RED,
    "tolerant": 'baseline = "base.jsonl"\ntolerance = { lost = 30, drop = 0.5, order = 0.5 }',
    "survivor": 'gates = ["R@10 >= 0.1"]\nmutants.must_notice = ["reverse", "lose_branch", "never_abstain"]',
    "bad-key": 'gate = ["R@5 >= 0.5"]',
    "bad-type": 'k = "ten"',
    "bad-syntax": "k = ",
    "bad-expect": 'ablations.no_boost.expect = "R@5 sinks"',
    "bad-table": "health = { of = [] }",
    "bad-system": 'systems.a = { retriever = "toy:ids", run = "a.trec" }',
}

BAD_FLAGS = """--rag-k=0 --rag-gate=R@50>=1 --rag-gate=nobody:R@5>=1 --rag-gate=Rank@5>=1 --rag-set=colour=1
    --rag-set=half=True --rag-ablate=what --rag-sweep=k --rag-system=a --rag-baseline=none.jsonl --rag-update-baseline
    --rag-retriever=toy:serch --rag-report=a.pdf --rag-run=toy.py --rag-pass=user --rag-branch=a
    --rag-cases=bad.jsonl --rag-terms=none.txt --rag-concurrency=0"""

ALONE = "pytest -rA --junitxml=junit.xml --rag-report=r.json --rag-report=r.md --rag-report=r.html"
RUN = f"{ALONE} --rag-report=r.trec"
TOYS = f"{RUN} -v --rag-cases=cases.jsonl"
RULES = f"{RUN} -v --rag-cases=rules.jsonl"
LEAN = "-m 'not rag_health'"
BASELINE = f"{TOYS} {LEAN} --rag-baseline=base.jsonl"
REDRAW = "--out again.md --out again.html --out again.trec --out again.json"

QUICK = {
    "green": [f"{TOYS} --rag-config=green.toml", "rag-cases gates r.json", f"rag-cases report r.json {REDRAW}"],
    "red": [f"{RULES} --rag-config=red.toml --rag-why --rag-mutate", "rag-cases report r.json"],
    "terse": [
        f"{RUN} --rag-cases=cases.jsonl --rag-config=green.toml",
        "pytest -q --rag-cases=rules.jsonl --rag-pass=filters -x",
    ],
    "hidden": [f"{RULES} --rag-config=red.toml --rag-why --rag-no-passages"],
    "selection": [
        f"{TOYS} --rag-config=green.toml {flags}"
        for flags in ("-m support", "-k 'q1 or ties'", "-m rag_gate", "-k nothing", "--rag-gates-only -m logs")
    ],
    "listing": ["pytest --help", "pytest --markers", "pytest --co --rag-cases=rules.jsonl --rag-config=red.toml"],
    "baseline": [
        f"{BASELINE} --rag-update-baseline",
        f"{BASELINE} --rag-mutate",
        f"{BASELINE} --rag-set=fault=lost --rag-why",
        f"{BASELINE} --rag-set=fault=reversed",
        f"{BASELINE} --rag-set=fault=dead --rag-update-baseline --rag-gate=R@5>=0.5",
        f"{BASELINE} --rag-set=fault=raises",
        f"{TOYS} {LEAN} --rag-config=tolerant.toml --rag-set=fault=lost",
        f"{BASELINE} --rag-set=fault=start --rag-update-baseline -m support",
        "python -c \"import shutil; shutil.copy('edited.jsonl', 'cases.jsonl')\"",
        BASELINE,
        f"{BASELINE} --rag-update-baseline",
    ],
    "stored-run": [
        f"{TOYS} {LEAN} --rag-set=fault=lost --rag-report=old.trec --rag-report=old.json",
        f"{TOYS} --rag-run=old.trec --rag-gate=R@5>=0.3 --rag-mutate",
        f"{TOYS} {LEAN} --rag-system=old=old.trec --rag-system=ids=toy:ids --rag-ablate=cut:floor=6 --rag-sweep=k=1,5",
        "rag-cases compare old.json r.json",
        "rag-cases score cases.jsonl old.trec",
        "rag-cases score edited.jsonl old.trec -m nDCG@3 -m R@200tok --json",
    ],
    "chunks": [f"{RUN} -v --rag-cases=quotes.jsonl --rag-config=red.toml --rag-tokenizer=toy:words -m rag_system"],
    "hybrid": [
        f"{TOYS} --rag-retriever=toy:hybrid --rag-config=survivor.toml",
        f"{TOYS} --rag-retriever=toy:hybrid --rag-set=fault=dead --rag-why --rag-gates-only",
        f"{TOYS} --rag-retriever=toy:Described",
        f"{TOYS} --rag-branch=fts:mode=fts --rag-branch=vector:mode=dead --rag-why --rag-k=3",
    ],
    "raises": [f"{TOYS} --rag-config=green.toml --rag-set=fault=raises --rag-concurrency=2 --rag-retries=1"],
    "latency": [f"{TOYS} {LEAN} --rag-latency --rag-gate=p95<=9000ms --rag-gate=support:p50<=0.001ms"],
    "no-cases": [f"{ALONE} -v --rag-retriever=toy:search", f"{ALONE} --rag-config=ragcheck.toml --rag-set=fault=lost"],
    "advice": [f"{RUN} -v --rag-cases=easy.jsonl --rag-gate=R@5>=0.9", "rag-cases check easy.jsonl"],
    "check": ["rag-cases check rules.jsonl", "rag-cases init", f"{RUN} -v --rag-cases=rag"],
    "fixtures": [f"{TOYS} {LEAN} --rag-config=empty.toml -p fixture --tb=short test_own.py", "pytest test_own.py"],
    "marks": [f"{TOYS} -p marks --rag-gate=support:R@5>=1 --rag-gate=logs:R@5>=0.1"],
    "bad-flags": [f"pytest --rag-cases=cases.jsonl {flag}" for flag in BAD_FLAGS.split()],
    "bad-settings": [f"{TOYS} --rag-config={name}.toml" for name in SETTINGS if name.startswith("bad")],
    "api": ["python api.py"],
    "faults": ["python faults.py"],
    "frozen": [
        "rag-cases compare release_1/reports/index.json release_1/reports/vector-index.json",
        *(f"rag-cases report release_{n}/reports/suite.json {out}" for n in (1, 2) for out in ("", REDRAW)),
        *(f"rag-cases score release_{n}/suite release_{n}/reports/suite.trec" for n in (1, 2)),
        *(f"{RUN} -v --rag-cases=release_{n}/suite" for n in (1, 2)),
    ],
}

ENGINES = ("faiss", "tantivy", "fts5", "chroma", "lancedb", "pgvector")
SLOW = {
    "handbook": [f"{RUN} -v --rag-cases=handbook", f"{RUN} -v --rag-cases=handbook --rag-set=fusion=rrf --rag-why"],
    "chunk-sizes": [f"{RUN} -v --rag-cases=chunk-sizes"],
    "clapnq": [f"rag-cases clapnq --out clapnq --source '{DATA}/mtrag'", f"{RUN} -v --rag-cases=clapnq --rag-why"],
    **{f"zoo-{engine}": [f"python run_zoo.py '{DATA}' {engine}"] for engine in ENGINES},
}

# What differs between two runs of the same code, or only names a place in the package's source.
VARYING = [
    (r"[^\s\"'>]*(pytest_ragcheck|ragcheck_retriever)/[\w/]+\.py(:\d+)?", "SOURCE"),
    (r"(?m)^=* ?(.* in )\d+\.\d+s.*$", r"\1TIME"),
    (r' (time|timestamp|hostname)="[^"]*"', ""),
    (r"\b(p50|p95)\b(\"?[ :=]+)[\d.e-]+", r"\1\2TIME"),
    (r'(?s)("measure": ?"p(?:50|95)",.*?"value": ?)[\d.e-]+', r"\1TIME"),
    (r"(?s)-+ benchmark.*?computed as 1 / Mean", "BENCHMARK TABLE"),
    (r"(?m)^(platform|plugins:) .*\n", ""),
    (r"\btmp\w{8}\b", "TEMPORARY"),
    (r"(?m)\n?^\w+ \[[#-]{20}\] .*\n", ""),
]


def toy_files():
    """The toy suite by file name: 90 passages of made-up words, cases for them, settings and programs."""
    draw = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdklmnprtv" for vowel in "aeiou"]
    vocabulary = ["".join(draw.choices(syllables, k=4)) for _ in range(2000)]
    corpus, cases, easy, quotes = [], [], [], []
    for n in range(90):
        words = draw.choices(vocabulary, [1 / rank for rank in range(5, 2005)], k=60)
        place = {"doc": f"d{n // 2}.md", "collection": ("shop", "staff", "help")[n // 2 % 3], "page": n % 2 + 1}
        text = f"{' '.join(words[:30])}. {' '.join(words[30:])}"
        corpus.append({"id": f"d{n // 2}#{n % 2}", "text": text, "tenant": "ab"[n % 2], **place})
        query = " ".join(draw.sample(words, 3) + draw.sample(vocabulary[:200], 3))
        case = {"id": f"q{n}", "query": query, "gold": [corpus[n]["id"]], "origin": ("support", "logs")[n // 18 % 2]}
        cases.append(case | {"tags": ["odd"] * (n % 2), "group": f"g{n // 2}"})
        easy.append(case | {"query": " ".join(words[:8])})
        quotes.append(case | {"gold": {"quote": " ".join(words[27:34])}, "filters": {"tenant": "ab"[n % 2]}})
    cases = cases[:36]
    cases[1]["gold"] = {"d0#1": 2, "d20#0": 1, "d21#0": 0}
    cases[2]["gold"] = [{"doc": "d1.md", "page": 1}, {"any": ["d30#0", "d30#1"]}]
    cases[4]["gold"] = [quotes[4]["gold"]]
    for n in (5, 6, 7):
        cases[n]["scope"] = [corpus[n]["collection"]]
    cases[34]["origin"] = cases[35]["origin"] = "model_drafted"
    for n, query in enumerate(["nothing known", "<b>other</b> | *words*", vocabulary[90]]):
        cases.append({"id": f"u{n}", "query": query, "unanswerable": True, "origin": "logs"})
    broken = [
        {"forbidden": ["d0.md", "gone.md"], "gold": ["d9#0"]},
        {"within": 1, "gold": ["d9#1"]},
        {"filters": {"tenant": "a"}, "every_hit": {"tenant": "a"}},
        {"gold": ["gone#0"]},
        {"scope": ["staff"]},
        {"gold": [{"quote": "words that no passage has"}]},
    ]
    rules = cases + [cases[0] | {"id": f"r{n}"} | rule for n, rule in enumerate(broken)]
    tables = {
        "corpus": corpus,
        "cases": cases,
        "rules": rules,
        "quotes": quotes[:20] + cases[-3:] + [quotes[21] | {"tags": ["odd"]}],
        "easy": easy[:40] + [easy[0] | {"id": f"again{n}"} for n in range(9)] + [easy[50] | {"gold": ["d0#0"]}],
        "edited": [cases[0] | {"gold": ["d40#0"]}, cases[1] | {"gold": ["d0#1"]}, *cases[4:], easy[60]],
        "bad": [{"query": "no gold"}, cases[0] | {"forbiden": ["d1#0"]}],
        "terms": [{"name": "shop", "terms": vocabulary[:3], "collection": "shop"}],
        "leaky": [{"name": "shop", "terms": [case["query"] for case in cases[:5]], "collection": "shop"}],
    }
    files = {f"{name}.jsonl": "".join(json.dumps(row) + "\n" for row in rows) for name, rows in tables.items()}
    files |= {f"{name}.toml": BASE + text for name, text in SETTINGS.items()}
    files |= {"empty.toml": "", "pytest.ini": "", "leaky.txt": cases[20]["query"].rsplit(" ", 1)[0]}
    programs = {"toy": TOY, "api": API, "faults": FAULTS, "run_zoo": ZOO, "fixture": FIXTURE, "marks": MARKS}
    return files | {f"{name}.py": text for name, text in programs.items()} | {"test_own.py": OWN_TESTS}


def arguments_of(command, workers):
    """The arguments of a command's process. Pytest gets only the plugins that it needs, which starts it far sooner."""
    program, *arguments = shlex.split(command)
    if program == "python":
        return [sys.executable, *arguments]
    if program == "rag-cases":
        module, function = PROJECT["scripts"][program].split(":")
        return [sys.executable, "-Pc", f"from {module} import {function}; raise SystemExit({function}())", *arguments]
    plugins = list(PROJECT["entry-points"]["pytest11"].values())
    if "--rag-latency" in arguments:
        plugins.append("benchmark")
    if workers:
        plugins.append("xdist")
        # How far the other workers get after a first failure is a race.
        arguments = [*(each for each in arguments if each != "-x"), "-n", workers]
    return [sys.executable, "-m", "pytest", *(f"-p{name}" for name in plugins), *arguments]


def normalised(text, folder):
    for path, name in [(folder, "FOLDER"), (DATA, "DATA"), (sys.prefix, "VENV")]:
        text = text.replace(str(path), name)
    for pattern, replacement in VARYING:
        text = re.sub(pattern, replacement, text)
    return text


def in_fixed_order(output):
    """The output of an xdist run with pytest's own lines sorted. The plugin's summary keeps its order."""
    output = re.sub(r"\[gw\d+\] (\[ *\d+%\] )?", "", output)
    output = re.sub(r"(?m)^[.a-zA-Z]+(?= *\[ *\d+%\]$)", "PROGRESS", output)
    parts = re.split(r"(?m)^(?==+ (?:ragcheck:|short test summary))", output)
    for number, part in enumerate(parts):
        if not re.match("=+ ragcheck:", part):
            parts[number] = "".join(sorted(line.rstrip() + "\n" for line in part.splitlines() if line.strip()))
    return "".join(parts)


def readable(file, workers):
    """A file's text. JUnit XML and JSON get a line for each element, so that a difference is short."""
    if file.suffix == ".json":
        return json.dumps(json.loads(file.read_bytes()), indent=1, ensure_ascii=False)
    if file.suffix == ".xml":
        tree = ElementTree.parse(file).getroot()
        if workers:
            tree[0][:] = sorted(tree[0], key=lambda item: (item.get("classname", ""), item.get("name", "")))
        ElementTree.indent(tree)
        return ElementTree.tostring(tree, encoding="unicode")
    return file.read_text()


def times_written(folder):
    files = [file for file in folder.rglob("*") if file.is_file() and ".pytest_cache" not in file.parts]
    return {file: file.stat().st_mtime_ns for file in files}


def record_scenario(name, out, workers, environment):
    started = time.monotonic()
    shutil.rmtree(out / name, ignore_errors=True)
    (out / name).mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        if (ROOT / "cases" / name).is_dir():
            shutil.copytree(ROOT / "cases" / name, folder / name)
        else:
            for file, text in toy_files().items():
                (folder / file).write_text(text)
        if name == "frozen":
            shutil.copytree(ROOT / "tests" / "frozen", folder, ignore=lambda *_: ["conftest.py"], dirs_exist_ok=True)
        for number, command in enumerate((QUICK | SLOW)[name]):
            before = times_written(folder)
            arguments = arguments_of(command, workers)
            done = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True, check=False)
            output = normalised(done.stdout, folder)
            if workers and command.startswith("pytest"):
                output = in_fixed_order(output)
            texts = {"output.txt": f"$ {command}\nexit code {done.returncode}\n{output}\nstderr:\n{done.stderr}"}
            for file, written in times_written(folder).items():
                if before.get(file) != written:
                    texts["-".join(file.relative_to(folder).parts)] = readable(file, workers)
            for file, text in texts.items():
                (out / name / f"{number:02}-{file}").write_text(normalised(text, folder))
    print(f"{name}: {time.monotonic() - started:.1f} s", flush=True)


def record(out, names, workers):
    print(f"recording {TESTED}", flush=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "CI"))}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    environment.update(COLUMNS="120", NO_COLOR="1", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", OMP_NUM_THREADS="1")
    environment.update(ANONYMIZED_TELEMETRY="False", HF_HUB_DISABLE_TELEMETRY="1")
    path = [os.environ.get("PYTHONPATH"), str(ROOT / "tests" / "support")]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, path))
    with tempfile.TemporaryDirectory() as bytecode, ThreadPoolExecutor(os.cpu_count()) as pool:
        environment["PYTHONPYCACHEPREFIX"] = bytecode
        list(pool.map(lambda name: record_scenario(name, out, workers, environment), names))
    return 0


def compare(old, new):
    """Print the start of each difference. Returns 1 if there is any, or nothing to compare, and else 0."""
    names = sorted({file.relative_to(folder) for folder in (old, new) for file in folder.glob("*/*")})
    differing = 0
    for name in names:
        texts = [(folder / name).read_text() if (folder / name).exists() else "(no such file)" for folder in (old, new)]
        if texts[0] != texts[1]:
            differing += 1
            # Split after commas too, since the HTML report has its data on one line.
            pieces = [re.split(r'\n|(?<=,)(?=")', text) for text in texts]
            print(name, *list(difflib.unified_diff(*pieces, n=1, lineterm=""))[2:14], sep="\n  ")
    print(f"{differing} of {len(names)} files differ")
    return int(differing > 0 or not names)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    recording = commands.add_parser("record")
    recording.add_argument("out", type=Path)
    recording.add_argument("--only", nargs="+", choices=QUICK | SLOW, metavar="NAME", help=", ".join(QUICK | SLOW))
    recording.add_argument("--quick", action="store_true", help="only the scenarios that need no model or data set")
    recording.add_argument("-n", help="run pytest with this many xdist workers, and only the scenarios that run it")
    commands.add_parser("compare").add_argument("folders", nargs=2, type=Path)
    arguments = parser.parse_args()
    if arguments.command == "compare":
        return compare(*arguments.folders)
    scenarios = QUICK if arguments.quick else QUICK | SLOW
    if arguments.n:
        scenarios = [name for name in scenarios if any(command.startswith("pytest") for command in scenarios[name])]
    return record(arguments.out, arguments.only or scenarios, arguments.n)


if __name__ == "__main__":
    sys.exit(main())
