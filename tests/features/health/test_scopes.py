"""Probes for a retriever that serves tenants."""

import pytest

from library import CASES, CORPUS, examined, leads, sound

COLLECTION = {each["id"]: each["collection"] for each in CORPUS}
SCOPED = [case | {"scope": COLLECTION[case["gold"]]} for case in CASES]


def within(query, k, scope):
    return [hit for hit in sound(query, 300) if hit["collection"] in scope][:k]


def silent(query, k, scope=None):
    return within(query, k, scope or ())


def refusing(query, k, scope=None):
    (tenant,) = scope
    return within(query, k, [tenant])


@pytest.mark.parametrize("cases", [SCOPED, None], ids=["cases", "no cases"])
@pytest.mark.parametrize("search", [silent, refusing])
def test_probes_carry_a_scope_if_nothing_is_returned_without(search, cases):
    report, checks = examined(search, cases)
    assert report.passed, str(report)
    assert [checks[name].status for name in ("self_retrieval", "scope_leak", "scope_starvation")] == ["passed"] * 3


def test_such_probes_still_find_a_loss():
    def search(query, k, scope=None):
        return [hit for hit in silent(query, k + 5, scope) if hit["id"][-1] != "3"][:k]

    assert leads(examined(search, None)[1]) == {"self_retrieval": "missing_rows"}


@pytest.mark.parametrize("cases", [CASES, None], ids=["cases with no scope", "no cases"])
def test_a_leak_that_no_case_shows(cases):
    def search(query, k, scope=None):
        hits = sound(query, 300)
        return [hit for hit in hits if not scope or hit["collection"] in scope or hit["score"] > 50][:k]

    _, checks = examined(search, cases)
    assert leads(checks) == {"scope_leak": "leak"}
    assert "advisory" not in checks["scope_leak"].message


def test_a_leak_past_a_passed_field():
    corpus = [{"id": each["id"], "text": each["text"], "tenant": each["collection"]} for each in CORPUS]
    cases = []
    for case in CASES:
        tenant = COLLECTION[case["gold"]]
        cases.append(case | {"tenant": tenant, "every_hit": {"tenant": tenant}})

    def search(query, k, tenant):
        return [hit["id"] for hit in sound(query, 300) if hit["collection"] == tenant or hit["score"] > 50][:k]

    report, checks = examined(search, cases, corpus, pass_="tenant")
    assert (leads(checks), [case.id for case in report.cases if case.fails]) == ({"scope_leak": "leak"}, [])


def test_hits_of_no_known_collection_show_no_scope_to_hold():
    def search(query, k, scope=None):
        return [{"id": f"chunk-{hit['id']}", "text": hit["text"]} for hit in sound(query, k)]

    assert examined(search, None)[1]["scope_leak"].status == "not_checked"
