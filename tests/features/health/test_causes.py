"""One fault gives one leading finding, which names its cause if an experiment confirms it.

A sound retriever gives none.
"""

import json
import re
import tomllib
import zlib

import pytest

from pytest_ragcheck import Report, Verdict

from library import CASES, CORPUS, engine, examined, leads, passage_words_in, sound


def changed(change, search=sound):
    return lambda query, k: change(search(query, k))


def rrf(*branches):
    def search(query, k):
        scores = {}
        for branch in branches:
            for rank, hit in enumerate(branch(query, 50), 1):
                scores[hit["id"]] = scores.get(hit["id"], 0) + 1 / (60 + rank)
        return sorted(scores.items(), key=lambda pair: -pair[1])[:k]

    return search


def with_texts(change):
    return [each | {"text": change(each["text"])} if n % 5 == 0 else each for n, each in enumerate(CORPUS)]


def at_both_ends(hits):
    return hits[::2] + hits[1::2][::-1]


every_word = engine(joiner=" AND ")
COPIES = [each | {"id": f"copy-{each['id']}"} for each in CORPUS]
FAULTS = {
    "every word is required": (every_word, "empty_answers", "all_words"),
    "a high threshold": (
        changed(lambda hits: [hit for hit in hits if hit["score"] > 25]),
        "empty_answers",
        "threshold",
    ),
    "the worst of 30 come first": (lambda query, k: sound(query, max(k, 30))[::-1][:k], None, "reversed_order"),
    "the first hit is skipped": (lambda query, k: sound(query, k + 1)[1:], "self_retrieval", "limit"),
    "a twentieth is lost": (engine([each for each in CORPUS if each["id"][-2:] < "94"]), None, "missing_rows"),
    "only the start is indexed": (engine(indexed=lambda text: text[:400]), "passage_end", "partial_text"),
    "the middle is not indexed": (engine(indexed=lambda text: text[:90] + text[260:]), "passage_end", "partial_text"),
    "only the start of a query is read": (lambda query, k: sound(query[:45], k), "query_end", "partial_query"),
    "only the index is stemmed": (engine(indexed=lambda text: re.sub(r"s\b", "", text)), None, "tokenizer"),
    "capitals do not match": (
        lambda query, k: sound(re.sub("[A-Z]", "x", query), k),
        "word_forms",
        "tokenizer",
    ),
    "all but the first are reversed": (changed(lambda hits: hits[:1] + hits[:0:-1]), "score_order", None),
    "ingested twice": (engine(CORPUS + CORPUS), "duplicates", "duplicates"),
    "ingested twice with new ids": (engine(CORPUS + COPIES), "duplicates", "duplicates"),
    "edits were not ingested": (engine(with_texts(lambda text: text[:200] + " old " + text[260:])), None, "stale_text"),
    "deleted rows": (
        engine(CORPUS + [{"id": f"old{n}", "text": CORPUS[n]["text"][300:]} for n in range(30)]),
        "stale_rows",
        "deleted_rows",
    ),
    "a branch returns nothing": (rrf(sound, lambda query, k: []), "branch_alive", "dead_index"),
    "a branch requires every word": (rrf(sound, every_word), "branch_alive", "all_words"),
    "a branch returns its first rows": (rrf(sound, lambda query, k: CORPUS[:20]), "branch_alive", "dead_index"),
}
SOUND = {
    "mappings": sound,
    "ids": changed(lambda hits: [hit["id"] for hit in hits]),
    "stemmed": engine(tokenizer="porter"),
    "snippets": changed(lambda hits: [hit | {"text": f"... <b>{hit['text'][103:250]}</b> ..."} for hit in hits]),
    "a heading before each text": changed(
        lambda hits: [hit | {"text": f"Source: {hit['id']}\n{hit['text'][:300]}"} for hit in hits]
    ),
    "the best first, and then variety": changed(
        lambda hits: hits[:1] + sorted(hits[1:], key=lambda hit: zlib.crc32(hit["id"].encode()))
    ),
    "the best at both ends": changed(lambda hits: at_both_ends(hits)[::-1]),
    "two branches": rrf(sound, engine(indexed=lambda text: f"{text} {text[:300]}")),
}


@pytest.mark.slow
@pytest.mark.parametrize("cases", [CASES, None], ids=["cases", "no cases"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_gives_one_leading_finding(fault, cases):
    search, check, cause = FAULTS[fault]
    report, checks = examined(search, cases)
    assert list(leads(checks).values()) == [cause], str(report)
    assert check is None or check in leads(checks)
    assert not report.passed
    assert [(each.cause, each.area is not None) for each in report.diagnosis] == [(cause, True)]


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_no_finding_quotes_a_passage_when_they_are_hidden(fault, tmp_path):
    search, _, cause = FAULTS[fault]
    report, checks = examined(search, None, passages_in_reports=False)
    assert list(leads(checks).values()) == [cause]
    report.write(tmp_path / "report.json")
    assert not passage_words_in((tmp_path / "report.json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize("cases", [CASES, None], ids=["cases", "no cases"])
@pytest.mark.parametrize("name", SOUND)
def test_a_sound_retriever_gives_none(name, cases):
    report, _ = examined(SOUND[name], cases)
    assert report.passed, str(report)


def test_hits_stand_in_for_a_corpus():
    _, checks = examined(FAULTS["the worst of 30 come first"][0], corpus=None)
    assert leads(checks) == {"self_retrieval": "reversed_order"}
    assert "give --rag-corpus" in checks["self_retrieval"].data["missing"][0]


@pytest.mark.parametrize("other", [KeyError, list], ids=["raises", "returns nothing"])
def test_a_retriever_that_plays_back_its_cases_is_not_probed_unasked(other):
    recorded = {case["query"]: sound(case["query"], 100) for case in CASES}

    def search(query, k):
        if query not in recorded and other is KeyError:
            raise KeyError(query)
        return recorded.get(query, [])[:k]

    report, checks = examined(search, corpus=None)
    assert (report.passed, checks["self_retrieval"].status) == (True, "not_checked")


def test_effects_stand_under_their_cause_in_every_report(tmp_path):
    report, checks = examined(FAULTS["the first hit is skipped"][0])
    assert (checks["control"].status, checks["control"].effect_of) == ("failed", "self_retrieval")
    assert str(report).count("(cause: limit)") == 1
    assert "FAILED health[" not in str(report)
    assert re.search(r"\n  it fails health\[self_retrieval\], .*health\[control\]", str(report))
    for name in ("r.md", "r.html", "r.json"):
        report.write(tmp_path / name)
    for name in ("r.md", "r.html"):
        assert "control, an effect of self_retrieval" in (tmp_path / name).read_text()
    assert str(Report.read(tmp_path / "r.json")) == str(report)


def test_two_faults_give_two_findings():
    _, checks = examined(engine(CORPUS + CORPUS, indexed=lambda text: text[:400]))
    assert leads(checks) == {"duplicates": "duplicates", "passage_end": "partial_text"}


@pytest.mark.parametrize("fault", ["every word is required", "a high threshold", "the first hit is skipped"])
def test_the_one_line_that_a_finding_names_accepts_it(fault):
    settings = {"gates": ["R@10 >= 0"], "health": {"advisory": ["ties"]}}
    report, _ = examined(FAULTS[fault][0], **settings)
    (line,) = re.findall(r"advisory = .*", str(report))
    assert json.loads(line.partition("= ")[2])[0] == "ties"
    report, checks = examined(FAULTS[fault][0], **settings | {"health": tomllib.loads(line)})
    assert report.passed, str(report)
    assert "advisory" in {check.status for check in checks.values()}


def test_a_remedy_for_lancedb_is_not_given_for_another_engine():
    report, checks = examined(lambda query, k: sound(CORPUS[0]["text"], k))
    assert list(leads(checks).values()) == ["dead_index"]
    assert not re.search(
        "optimize|lance|prefilter", "".join(check.message for check in report.checks if check.status == "failed")
    )


@pytest.mark.parametrize("cases", [CASES, None], ids=["cases", "no cases"])
def test_recall_that_falls_with_depth(cases):
    def search(query, k):
        hits = sound(query, k)
        if k > 50:
            hits.reverse()
        return [hit["id"] for hit in hits]

    report, checks = examined(search, cases)
    assert (leads(checks), [each.area for each in report.diagnosis]) == ({"depth": None}, ["ranking"])
    seen = "and 0.000 when 100 are" if cases else "drops its first hit"
    assert seen in checks["depth"].message


@pytest.mark.parametrize(
    ("damage", "what"),
    [
        (lambda text: text.replace(" ", ""), "words that run together"),
        (lambda text: " ".join(text), "letters that stand apart"),
        (lambda text: text.replace("a", "á").encode().decode("latin-1"), "the wrong encoding"),
        (lambda text: f"403 Forbidden. {'You may not see this page. ' * 4}{len(text)}", "the same error page"),
        (lambda text: "".join(f"(cid:{ord(letter)})" for letter in text[:40]), "codes in place of letters"),
    ],
)
def test_damaged_text(damage, what):
    corpus = with_texts(damage)
    _, checks = examined(sound, None, corpus, health={"calls": 0})
    assert leads(checks) == {"corpus_text": "damaged_text"}
    assert re.match(f"60 of 300 passages .*{what}", checks["corpus_text"].message)


@pytest.mark.parametrize(
    "text",
    [
        "Die Kraftfahrzeughaftpflichtversicherung zahlt, wenn der Schaden gemeldet wurde und die Frist noch läuft.",
        "GATTACAGATTACAGGCCTTAAGGCCTTAAGGCCATATATCGCGCG binds there",
        "東京は日本の首都であり、世界で最も人口の多い都市圏の一つである。" * 3,
        "São Paulo, Ångström, naïve café: ÃO is how Portuguese ends a word in capitals.",
    ],
    ids=["German", "a sequence", "Japanese", "accents"],
)
def test_sound_text_is_not_taken_for_damaged(text):
    _, checks = examined(sound, None, [{"id": str(n), "text": text} for n in range(50)], health={"calls": 0})
    assert checks["corpus_text"].status == "passed"


def test_without_a_corpus_a_refused_probe_is_a_missing_part():
    def search(query, k):
        if len(query) > 280:
            raise ValueError("too long")
        return sound(query, k)

    report, checks = examined(search, corpus=None)
    assert report.passed, str(report)
    assert "which the retriever refuses" in checks["self_retrieval"].message
    assert not examined(search)[0].passed


def test_the_limit_on_calls_does_not_stop_a_users_check():
    def searches(context):
        return Verdict("passed", f"{len(context.search('bubu'))} hits")

    _, checks = examined(sound, health={"extra": [searches], "calls": 0})
    assert checks["searches"].message == "0 hits"


def test_a_collection_whose_scores_are_on_a_lower_scale():
    def search(query, k):
        hits = [hit | {"score": hit["score"] / (1 + (hit["collection"] == "c1"))} for hit in sound(query, 300)]
        return sorted(hits, key=lambda hit: -hit["score"])[:k]

    assert leads(examined(search, None)[1]) == {"collection_quota": "fusion"}


def test_a_prompt_that_outweighs_a_short_query():
    def search(query, k):
        return sound(query if len(query.split()) > 2 else CORPUS[0]["text"], k)

    assert leads(examined(search, None)[1]) == {"query_end": "partial_query"}


@pytest.mark.parametrize(("form", "status"), [("{} {}", "advisory"), ("{}? {}?", "failed")])
def test_splitting_at_spaces_alone_fails_if_the_cases_show_a_cost(form, status):
    def search(query, k):
        return sound(" ".join(word for word in query.split() if word.isalpha()) or "none", k)

    cases = []
    for each in CORPUS[:30]:
        words = each["text"].split()
        cases.append({"query": f"{CORPUS[99]['text'][:8]} {form.format(*words[30:32])}", "gold": each["id"]})
    assert examined(search, cases)[1]["word_forms"].status == status


def test_a_corpus_that_was_given_is_not_asked_for():
    corpus = CORPUS[:2]
    report, checks = examined(engine(corpus), None, corpus)
    assert checks["passage_end"].status == "not_checked"
    assert "--rag-corpus would add" not in str(report)


@pytest.mark.parametrize(("search", "status"), [(engine(CORPUS[:2]), "passed"), (lambda query, k: [], "failed")])
def test_two_passages_are_enough_to_show_empty_answers(search, status):
    assert examined(search, None, CORPUS[:2])[1]["empty_answers"].status == status
