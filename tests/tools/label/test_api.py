"""Labelling without a browser: the page's requests go straight to the LabellingApi."""

import json
import re
from contextlib import ExitStack

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.errors import ConflictError, FormatError, InputError, MissingError
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.tools.label.command import open_api
from pytest_ragcheck.tools.main import main, make_commands

from folders import pdf
from serving import serving

WINDOW = "A laptop can be returned within 30 days. The box must be whole."
POLICY = "Send any computer back inside one month."
LABEL = "We pay for the return label."
CORPUS = [
    {"id": "r1", "doc": "kb/returns.pdf", "page": 1, "title": "Returns", "text": WINDOW, "collection": "shop"},
    {"id": "r2", "doc": "kb/returns.pdf", "page": 2, "title": "Returns", "text": LABEL, "collection": "shop"},
    {"id": "p1", "doc": "policy.md", "text": POLICY, "collection": "shop"},
    {"id": "h1", "doc": "hr.md", "text": "Staff return their laptop on the last day.", "collection": "hr"},
]
QUERY = "return a laptop"
WINDOW_GOLD = {"doc": "kb/returns.pdf", "quote": WINDOW, "page": 1}
POLICY_GOLD = {"doc": "policy.md", "quote": POLICY}
QUERIES = ("queries.txt", "--corpus", "corpus.jsonl", "--retriever", "app:search", "--out", "rag")
STORED_BOOKMARKS = """{
    "099540da76c2": {"dropped": "yes"},
    "80932e4cf309": {"reviewed": "ad7dd4d141"},
    "b1ce30e3c170": {"query": "send it back"}
}"""


class Page:
    """Sends what the page would."""

    def __init__(self, api, tab="first"):
        self.api = api
        self.tab = tab
        self.view = api.handle({"action": "show"})["view"]
        self.wait()

    def wait(self):
        if self.view["searching"]:
            self.api.pool.retrieve()
            self.send("show", waits=False)

    def send(self, action, text=None, words=None, waits=True, **more):
        request = {"action": action, **{key: self.view[key] for key in ("index", "version", "search")}, **more}
        request["tab"] = self.tab
        if text is not None:
            request["key"] = self.view["cards"][self.texts.index(text)]["key"]
        if words is not None:
            request |= {"start": text.index(words), "end": text.index(words) + len(words)}
        reply = self.api.handle(request)
        self.view = reply["view"]
        if waits:
            self.wait()
        self.saved, self.undone = (re.sub("[\u2068\u2069]", "", reply.get(key) or "") for key in ("saved", "undone"))
        return reply.get("error")

    def do(self, *args, **more):
        assert self.send(*args, **more) is None

    @property
    def texts(self):
        return ["".join("".join(part["runs"]) for part in card["sentences"]) for card in self.view["cards"]]


@pytest.fixture
def label(project):
    project.write("corpus.jsonl", CORPUS)
    project.write("queries.txt", f"{QUERY}\nWho pays?\n\n  Return a  LAPTOP\ncars\n")
    project.suite([], {QUERY: ["p1"], "Who pays?": ["r2"], "cars": [], "send it back": ["p1"]})
    (project.path / "cases.jsonl").unlink()
    with ExitStack() as stack:
        yield lambda *argv: Page(stack.enter_context(open_api(make_commands().parser.parse_args(["label", *argv]))))


@pytest.fixture
def suite(project, label):
    def open_suite(cases, *argv, settings=""):
        project.write("cases.jsonl", cases)
        project.write("ragcheck.toml", f'retriever = "app:search"\ncorpus = "corpus.jsonl"\n{settings}')
        return label(".", *argv)

    return open_suite


def saved(project, name="rag/cases.jsonl"):
    return [json.loads(line) for line in (project.path / name).read_text().splitlines() if line.startswith("{")]


def test_queries_reach_a_gate_with_no_file_written_by_hand(project, label, capsys):
    page = label(*QUERIES, "--origin", "Support")
    assert "read 3 queries from queries.txt; merged 1 repeat" in capsys.readouterr().out
    assert "no verdict" in page.send("accept")
    page.do("answers", WINDOW, "aptop can be returned within 30 da")
    page.do("answers", POLICY)
    page.do("accept")
    page.do("answers", LABEL)
    page.do("accept")
    page.do("unanswerable")
    sentence = WINDOW_GOLD | {"quote": "laptop can be returned within 30 days"}
    cases = saved(project)
    assert [case.pop("id") for case in cases] == [task.case.id for task in page.api.worklist.tasks]
    assert cases == [
        {"query": QUERY, "gold": [{"any": [sentence, POLICY_GOLD]}], "origin": "support"},
        {"query": "Who pays?", "gold": [{"doc": "kb/returns.pdf", "quote": LABEL, "page": 2}], "origin": "support"},
        {"query": "cars", "unanswerable": True, "origin": "support"},
    ]
    assert page.view["command"] == 'pytest --rag-cases=rag --rag-gate="R@5 >= 0.8"'
    outcome = project.run("--rag-gate=support: R@1 >= 1", "-m", "not rag_health", cases="rag")
    assert (outcome.code, outcome.mean("R@1")) == (0, 1)
    assert main(["check", "rag"]) == 0


def test_a_url_is_labelled_and_kept_without_its_values(project, label, monkeypatch):
    def answer(request):
        return ["p1"] if request.params["q"] == [QUERY] else request.reply(request.path, 500)

    with serving(answer) as server:
        monkeypatch.setenv("SEARCH_URL", server.url)
        monkeypatch.setenv("INDEX", "payroll")
        url = "${SEARCH_URL}/${INDEX}?q={query}"
        page = label("queries.txt", "--corpus", "corpus.jsonl", "--retriever", url, "--out", "rag")
        page.do("answers", POLICY)
        page.do("accept")
        assert "500 Internal Server Error: /${INDEX}" in json.dumps(page.view)
        assert url in (project.path / "rag/ragcheck.toml").read_text()
        assert project.run("-m", "not rag_health", cases="rag").mean("R@1") == 1


@pytest.mark.extras
def test_a_folder_of_html_and_pdf_reaches_a_gate(project, label):
    project.write("docs/kb/returns.pdf", pdf(WINDOW, LABEL))
    project.write("docs/policy.html", f"<html><body><p>{POLICY}</p></body></html>")
    hits = [{"id": "x", "doc": "docs/kb/returns.pdf", "page": 1, "text": WINDOW}]
    project.rankings({QUERY: hits, "Who pays?": [{"id": "y", "doc": "docs/policy.html", "text": POLICY}], "cars": []})
    page = label("queries.txt", "--corpus", "docs", "--retriever", "app:search")
    page.do("answers", WINDOW)
    page.do("accept")
    page.do("answers", POLICY)
    assert [case["gold"] for case in saved(project)] == [[WINDOW_GOLD], [POLICY_GOLD | {"doc": "policy.html"}]]
    assert evaluate("rag").mean("R@1") == 1
    assert project.run("--rag-gate=R@1 >= 1", "-m", "not rag_health", cases="rag").code == 0


def test_a_second_start_goes_on_and_keeps_drops_and_wordings(project, label):
    page = label(*QUERIES)
    page.do("reword", query="send it back")
    page = label(*QUERIES)
    assert page.view["query"] == "send it back"
    page.do("answers", POLICY)
    page.do("accept")
    assert "has that query already" in page.send("reword", query="Send it back")
    page.do("drop")
    page = label(*QUERIES)
    assert (page.view["query"], page.view["done"]) == ("cars", 2)
    (case,) = saved(project)
    assert list(case) == ["id", "query", "gold"]


def test_every_step_can_be_undone_to_the_byte(project, suite):
    text = f'# ours\r\n{{"Question": "{QUERY}", "expected_ids": {{"r1": 2, "p1": 0}}, "within": 3, "n": 1.0}}\r\n'
    page = suite(text.encode())
    page.do("answers", POLICY)
    assert saved(project, "cases.jsonl")[0]["expected_ids"] == [{"any": ["r1", POLICY_GOLD], "grade": 2}]
    states = [text.encode()]
    for step in [("needed", LABEL), ("unmark", WINDOW), ("unanswerable",), ("answers", LABEL), ("drop",)]:
        states.append((project.path / "cases.jsonl").read_bytes())
        read_cases([project.path / "cases.jsonl"])
        page.do(*step)
    assert len(set(states)) == 6
    for state in reversed(states):
        page.do("undo")
        assert (project.path / "cases.jsonl").read_bytes() == state
    assert page.view["done"] == 0
    assert "nothing to undo" in page.send("undo")


def test_answers_too_turns_a_miss_into_a_hit_and_needed_adds_an_entry(project, suite):
    page = suite([{"query": "Who pays?", "gold": "r2"}, {"query": QUERY, "gold": "r1"}])
    assert (page.view["total"], page.texts[0]) == (1, WINDOW)
    assert "only label" in page.send("unmark", WINDOW)
    page.do("needed", LABEL)
    assert "choose the number" in page.send("answers", POLICY)
    page.do("answers", POLICY, number=1)
    assert evaluate("cases.jsonl", gates=["R@10 >= 0"]).mean("R@10") == 0.75
    page.do("unmark", LABEL)
    assert evaluate("cases.jsonl").mean("R@10") == 1


def test_a_stale_label_is_shown_and_can_be_replaced(project, suite):
    page = suite([{"query": QUERY, "gold": [{"quote": "gone words"}]}])
    assert "Stale" in page.view["cards"][0]["note"]
    page.do("answers", POLICY)
    page.do("unmark", "gone words")
    page.do("answers", POLICY, "computer back")
    assert saved(project, "cases.jsonl")[0]["gold"] == [POLICY_GOLD | {"quote": "computer back"}]


def test_a_case_with_a_stale_label_is_reviewed_though_its_other_gold_is_found(suite):
    page = suite([{"query": "Who pays?", "gold": "r2"}, {"query": QUERY, "gold": ["p1", {"quote": "gone words"}]}])
    assert (page.view["total"], page.view["query"]) == (1, QUERY)


def test_the_suites_own_inputs_reach_the_retriever(project, suite):
    code = """
        def search(query, k, scope, tenant, boost):
            assert (k, list(scope), tenant, boost) == (3, ["shop"], "acme", 2)
            return ["p1"]
    """
    project.write("app.py", code)
    case = {"query": QUERY, "gold": "r1", "scope": "shop", "tenant": "acme", "forbidden": "policy.md"}
    page = suite([case], settings='k = 3\npass = ["tenant"]\n[options]\nboost = 2')
    assert page.view["failure"] is None
    assert set(page.texts) == {WINDOW, POLICY, LABEL}
    assert "forbids" in page.send("answers", POLICY)


@pytest.mark.parametrize(("flags", "origin"), [((), "model_drafted"), (("--origin", "support"), "support")])
def test_only_an_accepted_draft_takes_the_users_origin(project, suite, label, flags, origin):
    drafts = [{"query": query, "gold": "r1", "origin": "model_drafted"} for query in (QUERY, "cars", "Who pays?")]
    page = suite([*drafts, {"query": "x", "gold": "r1", "origin": "logs"}], "--all", *flags)
    id = read_cases([project.path / "cases.jsonl"])[0].id
    page.do("reword", query="send it back")
    assert saved(project, "cases.jsonl")[0] == drafts[0] | {"query": "send it back", "id": id}
    page.do("accept")
    page.do("drop")
    page.do("show", index=3)
    page.do("accept")
    assert [case["origin"] for case in saved(project, "cases.jsonl")] == [origin, "model_drafted", "logs"]
    assert label(".", "--cohort", "model_drafted", *flags).view["query"] == "Who pays?"


def test_a_change_on_disk_is_shown_and_not_overwritten(project, suite):
    page = suite([{"query": QUERY, "gold": "r1"}])
    project.write("cases.jsonl", [{"query": QUERY, "gold": "r2", "by": "a colleague"}])
    assert "changed elsewhere" in page.send("unanswerable")
    page.do("answers", POLICY)
    assert saved(project, "cases.jsonl") == [
        {"query": QUERY, "gold": [{"any": ["r2", POLICY_GOLD]}], "by": "a colleague"}
    ]


def test_each_sentence_of_a_passage_is_a_label_of_its_own(project, label):
    def quotes():
        (case,) = read_cases([project.path / "rag/cases.jsonl"])
        return [[leaf.quote for leaf in entry.leaves()] for entry in case.gold]

    first, second = "A laptop can be returned within 30 days.", "The box must be whole."
    page = label(*QUERIES)
    page.do("answers", WINDOW)
    page.do("answers", WINDOW, first)
    page.do("answers", WINDOW, second)
    assert quotes() == [[first, second]]
    assert "marked already" in page.send("answers", WINDOW, second)
    page.do("answers", WINDOW, "30 days. The box")
    page.do("answers", WINDOW, "must be whole")
    assert quotes() == [[first, "must be whole", "30 days. The box"]]
    assert "no label lies within" in page.send("unmark", WINDOW, "laptop")
    page.do("unmark", WINDOW, "30 days. " + second)
    page.do("needed", LABEL)
    assert "choose the number" in page.send("answers", WINDOW, second)
    page.do("answers", WINDOW, second, number=1)
    assert quotes() == [[first, second], [LABEL]]


def test_a_whole_chunk_is_never_saved_as_the_words_of_another_passage(project, label):
    own = f"{WINDOW} Postage {LABEL}"
    project.rankings({QUERY: [{"id": "uuid", "text": own}]})
    assert "select the sentence that answers" in label(*QUERIES).send("answers", own)
    assert not (project.path / "rag/cases.jsonl").exists()


def test_a_tab_neither_overwrites_nor_undoes_what_another_did_since(project, label):
    first = label(*QUERIES)
    second = Page(first.api, "second")
    first.do("drop")
    assert "changed elsewhere" in second.send("unanswerable")
    assert "nothing to undo" in second.send("undo")
    first.do("reword", query="send it back")
    second.do("show", index=1)
    second.do("reword", query="cars for sale")
    assert "query 2 was changed elsewhere" in first.send("undo")
    assert first.view["query"] == "cars for sale"
    first.do("undo")
    assert (first.view["query"], first.view["state"]) == (QUERY, "no verdict")


def test_each_tab_marks_what_its_own_search_found(project, label):
    first = label("queries.txt", "--corpus", "corpus.jsonl")
    first.do("show", search="computer")
    Page(first.api, "second").do("show", search="staff")
    first.do("answers", POLICY)
    assert saved(project)[0]["gold"] == [POLICY_GOLD]


def test_a_query_that_is_edited_on_disk_between_two_starts_is_still_done(project, label):
    label(*QUERIES).do("answers", POLICY)
    project.write("rag/cases.jsonl", [saved(project)[0] | {"query": "send it back"}])
    page = label(*QUERIES)
    assert (page.view["query"], page.view["done"]) == ("Who pays?", 1)


@pytest.mark.parametrize("argv", [QUERIES, ("rag", "--all")])
def test_a_case_with_no_id_that_is_reworded_on_disk_is_not_written_again(project, label, argv):
    project.write("rag/ragcheck.toml", 'retriever = "app:search"\ncorpus = "../corpus.jsonl"')
    project.write("rag/cases.jsonl", [{"query": QUERY, "gold": "r1"}])
    page = label(*argv)
    page.do("show", index=0)
    edited = [{"query": "send it back", "gold": "r1"}]
    project.write("rag/cases.jsonl", edited)
    for step in [("answers", POLICY), ("answers", POLICY), ("unanswerable",), ("drop",)]:
        assert "reworded or removed on disk" in page.send(*step)
    assert (page.view["state"], saved(project)) == ("changed on disk", edited)


def test_a_query_that_becomes_a_case_on_disk_is_not_written_again(project, label):
    page = label(*QUERIES)
    project.write("rag/cases.jsonl", [{"id": "theirs", "query": QUERY, "gold": "r1"}])
    assert "changed elsewhere" in page.send("answers", POLICY)
    page.do("answers", POLICY)
    assert saved(project) == [{"id": "theirs", "query": QUERY, "gold": [{"any": ["r1", POLICY_GOLD]}]}]


def test_a_drop_by_another_process_is_shown_and_not_overwritten(project, label):
    page = label(*QUERIES)
    label(*QUERIES).do("drop")
    assert "changed elsewhere" in page.send("unanswerable")
    assert page.view["state"] == "dropped"


def test_bookmarks_that_0_2_0_wrote_open_whole(project, label):
    project.write("rag/cases.jsonl", [{"query": "cars", "unanswerable": True}])
    project.write("rag/.labelling.json", STORED_BOOKMARKS)
    page = label(*QUERIES)
    assert (page.view["query"], page.view["done"]) == ("send it back", 2)
    page.do("show", index=0)
    assert page.view["state"] == "dropped"
    assert label("rag", "--all").view["done"] == 1


def test_a_retrievers_error_is_shown_and_is_not_no_hits(project, label):
    code = """
        import os
        def search(query, k):
            if not os.path.exists("up"):
                raise ConnectionError("the service is down")
            return ["p1"]
    """
    project.write("app.py", code)
    page = label(*QUERIES)
    assert "the service is down" in page.view["failure"]
    assert "retriever failed" in page.send("unanswerable")
    project.write("up", "")
    other = Page(page.api, "second")
    page.do("retry")
    assert "hits are unseen" in other.send("unanswerable", unseen=True)
    assert page.view["failure"] is None
    page.do("answers", POLICY)
    page.do("unmark", POLICY)
    assert page.view["state"] == "no verdict"


def test_no_request_waits_for_the_retriever_and_a_skipped_query_is_not_asked(project, label):
    code = """
        def search(query, k):
            with open("asked", "a") as asked:
                print(query, file=asked)
            return ["p1"]
    """
    project.write("app.py", code)
    page = label(*QUERIES)
    page.do("show", index=1, waits=False)
    assert (page.view["searching"], page.view["cards"]) == (True, [])
    assert "hits are unseen" in page.send("unanswerable", waits=False)
    page.do("show", search="computer", waits=False)
    page.do("answers", POLICY, waits=False)
    page.do("accept")
    assert (project.path / "asked").read_text().splitlines() == [QUERY, "cars"]
    assert [case["query"] for case in saved(project)] == ["Who pays?"]


@pytest.mark.parametrize("source", [QUERIES, (".",)], ids=["queries", "misses"])
@pytest.mark.parametrize(
    ("flags", "asked", "shown"),
    [("", 10, 10), ("--depth 30", 30, 30), ("--depth 3", 10, 3), ("-k 5", 5, 5), ("-k 50 --depth 30", 50, 30)],
)
def test_depth_is_how_many_hits_each_system_gives(project, label, source, flags, asked, shown):
    texts = [f"{word} {number}" for word in ("computer", "laptop") for number in range(60)]
    project.write("corpus.jsonl", [{"id": text, "text": text} for text in texts])
    code = """
        from pathlib import Path
        def search(query, k):
            Path("k").write_text(str(k))
            return [f"computer {number}" for number in range(k)]
    """
    project.write("app.py", code)
    project.write("cases.jsonl", [{"query": QUERY, "gold": "laptop 0"}])
    project.write("ragcheck.toml", 'retriever = "app:search"\ncorpus = "corpus.jsonl"')
    page = label(*source, *flags.split())
    assert int((project.path / "k").read_text()) == asked
    assert sorted(page.texts) == sorted(texts[:shown] + texts[60 : 60 + shown])
    page.do("show", search="computer")
    assert len(page.texts) == max(shown, 10)


def test_each_step_and_its_undoing_name_the_query_and_the_passage(suite):
    page = suite([{"query": QUERY, "gold": "r2"}], "--all")
    assert page.view["answers"] == [[{"place": "Returns", "quote": LABEL}]]
    window = "“Returns: A laptop can be returned within 30…”"
    steps = [
        (("answers", WINDOW), f"{window} answers “{QUERY}” too"),
        (("answers", WINDOW, "The box"), f"the mark for “{QUERY}” is narrowed to “Returns: The box”"),
        (("needed", POLICY, "computer"), f"“computer” is also needed for “{QUERY}”"),
        (("unmark", WINDOW), f"the mark on {window} is removed from “{QUERY}”"),
        (("unanswerable",), f"“{QUERY}” has no answer"),
        (("drop",), f"“{QUERY}” is dropped"),
    ]
    for step, name in steps:
        page.do(*step)
        assert page.saved == name
    for _, name in reversed(steps):
        page.do("undo")
        assert page.undone == name
    assert page.view["undo"] is None


def test_a_query_cannot_be_reworded_into_one_that_is_yet_to_come(label):
    assert "query 2 has those words" in label(*QUERIES).send("reword", query="who  pays?")


def test_removing_a_mark_does_not_cost_a_case_its_origin(project, label):
    case = {"query": QUERY, "gold": [POLICY_GOLD], "origin": "support"}
    project.write("rag/cases.jsonl", [case])
    page = label(*QUERIES, "--origin", "model")
    page.do("show", index=0)
    assert "only label" in page.send("unmark", POLICY)
    assert saved(project) == [case]


def test_a_folders_other_cases_count_as_done_and_stay_runnable(project, label):
    project.write("rag/cases-old.jsonl", [{"id": "mine", "query": "who pays?", "gold": "r2"}])
    page = label(*QUERIES)
    assert (page.view["done"], page.view["query"]) == (1, "cars")
    page.do("unanswerable")
    assert main(["check", "rag"]) == 0
    page.do("undo")
    assert main(["check", "rag"]) == 0


@pytest.mark.parametrize(
    ("hit", "names"),
    [
        ({"doc": "/srv/kb/returns.pdf", "page": 1}, ["doc", "quote", "page"]),
        ({"doc": "/srv/kb/returns.pdf", "page": 0}, ["doc", "quote"]),
        ({"doc": "kb/returns.pdf"}, ["doc", "quote"]),
        ({"doc": "file-7"}, ["quote"]),
        ({}, ["quote"]),
    ],
)
def test_gold_names_only_what_the_retriever_can_meet(project, label, hit, names):
    own = "A laptop can be returned within 30 days."
    project.rankings({QUERY: [{"id": "uuid", "score": 0.77, "text": own, **hit}]})
    page = label(*QUERIES)
    cards = [page.view["cards"][page.texts.index(text)] for text in (own, WINDOW)]
    assert len({(card["place"], tuple(card["title"])) for card in cards}) == 1
    assert "uuid" not in json.dumps(page.view)
    # The passage that is marked is BM25's.
    page.do("answers", WINDOW, own)
    assert list(saved(project)[0]["gold"][0]) == names
    assert evaluate("rag").mean("R@1") == 1


def test_gold_names_no_document_or_page_until_a_hit_has_shown_how_the_retriever_does(project, label):
    project.rankings({QUERY: []})
    label(*QUERIES).do("answers", WINDOW)
    assert saved(project)[0]["gold"] == [{"quote": WINDOW}]
    hit = {"id": "uuid", "text": WINDOW, "doc": "file-7", "page": 0}
    assert evaluate("rag", lambda query, k: [hit]).mean("R@1") == 1


def test_words_that_run_across_a_heading_are_refused_with_the_cause(project, label):
    own = f"{WINDOW} Postage {LABEL}"
    project.rankings({QUERY: [{"id": "uuid", "text": own}]})
    assert "across a heading" in label(*QUERIES).send("answers", own, f"whole. Postage {LABEL}")


def test_a_hit_that_the_corpus_lacks_is_not_made_a_stale_label(project, label):
    project.rankings({QUERY: [{"id": "r1", "text": "A page that was deleted."}, "unknown"]})
    page = label(*QUERIES)
    assert "stale" in page.send("answers", "A page that was deleted.")
    assert "stale" in page.send("answers", "")
    assert not (project.path / "rag/cases.jsonl").exists()


def test_a_label_that_other_passages_meet_is_pointed_out(project, label):
    project.write("corpus.jsonl", [*CORPUS, {"id": "p2", "doc": "policy.md", "text": "Pay inside one month."}])
    page = label(*QUERIES)
    page.do("answers", POLICY, "one month")
    assert "2 passages meet this label" in page.saved
    page.do("undo")
    assert page.undone == f"“one month” answers “{QUERY}”"
    page.do("answers", POLICY, "back inside one month")
    assert page.saved == f"“back inside one month” answers “{QUERY}”"


def test_a_stored_run_and_a_suite_with_no_corpus_can_be_reviewed(project, label):
    project.write("cases.jsonl", [{"id": "c", "query": QUERY, "gold": "r1"}])
    project.rankings({QUERY: [{"id": "x", "doc": "policy.md", "text": POLICY}]})
    page = label("cases.jsonl")
    assert "no corpus" in page.view["notes"][0]
    page.do("answers", POLICY)
    assert evaluate("cases.jsonl").mean("R@1") == 1
    page.do("undo")
    project.write("run.trec", "c Q0 p1 1 1.0 mine")
    project.write("ragcheck.toml", 'run = "run.trec"\ncorpus = "corpus.jsonl"')
    label(".").do("answers", POLICY)
    assert evaluate("cases.jsonl").mean("R@1") == 1
    assert main(["label", ".", "--no-browser"]) == 0


def test_bm25_alone_says_so_and_the_corpus_can_be_searched(project, label, capsys):
    page = label("queries.txt", "--corpus", "corpus.jsonl")
    assert "BM25's alone" in capsys.readouterr().err
    assert POLICY not in page.texts
    page.do("show", search="computer")
    page.do("answers", POLICY)
    page.do("show", search="")
    assert page.texts[-1] == POLICY
    assert "--rag-retriever=app:search" in label(*QUERIES).view["command"]


@pytest.mark.parametrize(
    ("argv", "error", "evidence"),
    [
        (["queries.txt"], MissingError, "--corpus"),
        ([*QUERIES, "--all"], ConflictError, "--all"),
        ([*QUERIES, "--origin", "skip"], InputError, "own meaning"),
        ([*QUERIES, "--retriever", "app:absent"], InputError, "cannot import"),
        ([*QUERIES, "--field", "gold=x"], FormatError, "--field gold=x .*query=NAME"),
        ([*QUERIES, "--pass", "tenant"], InputError, "nothing to pass"),
        (["array.json"], InputError, "rag-cases import"),
        ([".", "--out", "rag"], ConflictError, "--out"),
    ],
)
def test_bad_input_writes_nothing(project, label, argv, error, evidence):
    project.write("array.json", '[{"query": "a", "gold": "r1"}]')
    (project.path / "ragcheck.toml").unlink()
    with pytest.raises(error, match=evidence):
        label(*argv)
    assert not (project.path / "rag").exists()
