"""A user's script, with the documented names of `pytest_ragcheck`. It runs beside the suite."""

import sys

from pytest_ragcheck import (
    Branch,
    Case,
    Description,
    HealthContext,
    Hit,
    InputError,
    NotChecked,
    Passage,
    Report,
    Result,
    Verdict,
    evaluate,
)

PASSAGES = [
    Passage(id="a", text="A laptop can be returned.", title="Returns", doc="returns", collection="shop", page=1),
    Passage(id="b", text="Refunds take a week.", doc="refunds", collection="shop", metadata={"plan": "home"}),
]
CASES = [
    {"id": "window", "query": "laptop returned", "gold": [{"doc": "returns", "page": 1}], "origin": "model_labelled"},
    {"id": "money", "query": "money back", "gold": ["b"], "origin": "model_labelled", "user": "ada"},
    Case(id="cars", query="cars", unanswerable=True, origin="model_labelled"),
]
GATES = ["model_labelled: R@2 >= 0.5"]


def search(query, k, *, user=None, only=None, depth=10):
    found = [each for each in PASSAGES if set(query.lower().split()) & set(each.text.lower().strip(".").split())]
    hits = [Hit(each.id, score=1.0, text=each.text, doc=each.doc, page=each.page) for each in found][:k]
    return {"hits": hits, "branches": {"words": hits}, "stages": {"fused": hits}}


async def finds_nothing(query, k, *, user=None):
    return []


def is_refused(call):
    try:
        call()
    except InputError as error:
        return isinstance(error, ValueError)
    return False


def check_named(report, name):
    (check,) = [check for check in report.checks if check.name == name]
    return check


# evaluate() and its report
report = evaluate(
    CASES,
    search,
    k=2,
    corpus=PASSAGES,
    gates=GATES,
    pass_=["user"],
    options={"depth": 5},
    tokenizer=str.split,
    systems={"nothing": finds_nothing},
    health={"off": ["ties"]},
    baseline="own.jsonl",
    update_baseline=True,
)
assert (report.passed, bool(report), report.has_cases, report.partial) == (True, True, True, False), str(report)
assert (report.k, report.options, report.failures) == (2, {"depth": 5}, ())
assert report.mean("R@2") == report.mean("R@5tok", cohort="model_labelled") == 0.5
assert report.mean("R@4tok") == 0
assert is_refused(lambda: report.mean("R@2", cohort="nobody"))
assert report.variants["nothing"].cohorts["all"].lost == ("window",)
window, money, cars = report.cases
assert (window.id, window.query, window.status, window.rank) == ("window", "laptop returned", "found", 1)
assert (window.error, window.fails, window.why, window.measures["R@2"]) == (None, None, None, 1)
assert (list(window.ids), "a" in window.hits, window.hits[0].page) == (["a"], True, 1)
assert (money.status, money.missed, money.gold[0].id, cars.status) == ("missed", True, "b", "unanswerable")
assert isinstance(money.why.cause, str)
gate = check_named(report, "model_labelled-R@2")
assert (gate.kind, gate.status, gate.deselected, gate.data["value"]) == ("gate", "passed", False, 0.5)
assert gate.message
report.write("own.json")
assert Report.read("own.json").mean("R@2") == 0.5
assert not evaluate(CASES, finds_nothing, k=2, baseline="own.jsonl", pass_=["user"])
assert is_refused(lambda: evaluate([], search))
assert not evaluate(retriever=search, corpus=PASSAGES).has_cases
assert evaluate("suite", config="suite/ragcheck.toml", gates=["R@1 >= 0.8"]).mean("R@3") == 0.875
assert "pytest" not in sys.modules


# Health checks of the user's own
def sees_the_run(context: HealthContext):
    assert (context.k, context.seed, len(context.cases), len(context.corpus)) == (2, 3, 3, 2)
    assert [type(result) for result in (*context.results, *context.sample)] == [Result] * 6
    result = next(result for result in context.results if result.case.id == "window")
    assert (list(result.branches), list(result.stages)) == (["words"], ["fused"])
    branch = context.branches["words"]
    assert (branch.options, branch.kind) == ({"only": "words"}, "fts")
    (hit,) = context.search("refunds", 1, scope=None, **branch.options)
    assert (hit.id, hit.collection) == ("b", "shop")
    yield Verdict("passed", "all is there", {"first": 1})
    yield Verdict("advisory", "but look", data={"second": 2})


def does_not_apply(context):
    raise NotChecked("needs more")


def objects(context):
    return Verdict("failed", "no")


# A retriever that describes itself
class Described:
    def __init__(self):
        self.called = set()

    def search_batch(self, queries, k, *, scopes=None, only=None):
        return [search(query, k) for query in queries]

    def rag_describe(self, options):
        return Description(
            name="ours",
            corpus=PASSAGES,
            branches={"words": Branch({"only": "words"}, kind="fts")},
            databases={},
            limits={"TOP_K": 1},
            limits_under=None,
            default_corpus=lambda: None,
            notes=["a remark of ours"],
            check=lambda options: self.called.add("check"),
            prepare=lambda options: self.called.add("prepare"),
            forget=lambda timed: self.called.add("forget"),
        )


described = Described()
health = {"extra": [sees_the_run, does_not_apply, objects], "seed": 3}
report = evaluate(CASES, described, k=2, gates=GATES, health=health)
names = ("sees_the_run", "does_not_apply", "objects", "own_limit")
statuses = [check_named(report, name).status for name in names]
assert statuses == ["advisory", "not_checked", "failed", "failed"], str(report)
assert check_named(report, "sees_the_run").data.items() >= {("first", 1), ("second", 2)}
assert (report.passed, report.retriever, described.called) == (False, "ours", {"check", "prepare", "forget"})
assert any("a remark of ours" in note for note in report.notes)
