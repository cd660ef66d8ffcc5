"""How [health] calls is shared out. Each share is fixed ahead, so no verdict depends on which other checks ran."""

from collections.abc import Mapping

# Work that several checks share has a share of its own.
SURVEY = "survey"
BRANCH_SURVEYS = "branch surveys"
BRANCH_CASES = "branch cases"
CARRIED_SURVEYS = "carried surveys"
OWN_SCORES = "own scores"
BRANCH_OWN_SCORES = "branch own scores"
SINGLE_WORDS = "single words"
QUESTIONS = "questions"
REACH = "reach"
MORE_HITS = "more hits"

_ALWAYS = {
    SURVEY: 200,
    CARRIED_SURVEYS: 20,
    OWN_SCORES: 16,
    SINGLE_WORDS: 36,
    QUESTIONS: 16,
    "self_retrieval": 24,
    "passage_end": 46,
    "query_end": 12,
    "word_forms": 28,
    "empty_answers": 12,
    "repeatable": 40,
}
_WITHOUT_CASES = {"depth": 20, "control": 24}
_WITH_CASES = {"depth": 90, "ties": 16, "gold_present": 6}
_WITH_BRANCHES = {BRANCH_SURVEYS: 160, BRANCH_OWN_SCORES: 16}
_WITH_BRANCHES_AND_CASES = {BRANCH_CASES: 220}
_WITH_FILTERS = {REACH: 36, "scope_starvation": 40, "scope_leak": 24}
_WITH_LIMITS = {"own_limit": 100}


def share_out(calls: int, *, cases: bool, branches: bool, filters: bool, limits: bool) -> Mapping[str, int]:
    """The most probes for each check, and for each piece of shared work. What does not apply gets none."""
    parts = [
        (True, _ALWAYS),
        (cases, _WITH_CASES),
        (not cases, _WITHOUT_CASES),
        (branches, _WITH_BRANCHES),
        (branches and cases, _WITH_BRANCHES_AND_CASES),
        (filters, _WITH_FILTERS),
        (limits, _WITH_LIMITS),
    ]
    weights: dict[str, int] = {}
    for applies, part in parts:
        if applies:
            weights.update(part)
    total = sum(weights.values())
    allowances = {MORE_HITS: min(2, calls)}
    for name, weight in weights.items():
        allowances[name] = max(0, calls - 2) * weight // total
    return allowances
