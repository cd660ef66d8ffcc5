"""Probes: the searches that health checks make beyond the cases.

A probe has a `Target`, which is the whole retriever or one branch, and may be of a `ProbeKind` that a sound retriever
refuses. Each check has an allowance of probes out of [health] calls, and a `ProbeLog` of those that it sent. The
allowances are fixed ahead, so no verdict depends on which other checks ran.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ...core.description import Branch, BranchKind
from ...core.hits import Hit, Request, Response
from ...core.wording import count, excerpt

NEEDS_CASES = "needs cases; give --rag-cases"
NEEDS_CORPUS = "needs the passages; give --rag-corpus"
NEEDS_BRANCHES = "needs the branches of a hybrid; return them with the hits, or give --rag-branch NAME:KEY=VALUE"
NEEDS_ANSWERS = "needs answers to queries made of a passage's words"
TOO_FEW_CALLS = "needs more probes than it is allowed; raise [health] calls"

# Work that several checks share has an allowance of its own.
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

# The weights by which [health] calls is shared out, each table with the runs that it applies to.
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

_FEWEST_TO_SHOW_A_SHAPE = 4


class CheckBroke(Exception):
    """A check could not be carried out. That fails the run, even if the check's findings are only advisory."""


@dataclass(frozen=True)
class ProbeKind:
    """What such probes are, in words, and the name that turns them off in [health] off."""

    what: str
    switch: str


DEEP = ProbeKind("requests for more than k hits", "depth")
OWN_WORDS = ProbeKind("queries made of a passage's words", "self_retrieval")
WHOLE_TEXT = ProbeKind("queries as long as a passage", "whole_text")


@dataclass
class ProbeLog:
    """What one check has met so far, besides its findings."""

    # How many more probes it may send.
    room: int = sys.maxsize
    # A short hash of each extra call that it needed, so that those which checks share are counted once.
    probes: set[str] = field(default_factory=set)
    # The first error of each kind of probe. Any one fails the check.
    errors: dict[ProbeKind | None, str] = field(default_factory=dict)
    # The parts of the check that were not made, each with the reason.
    missing: list[str] = field(default_factory=list)
    # The responses as the retriever gave them, by the request and its k.
    answers: dict[tuple[Request, int], Response] = field(default_factory=dict)

    # Whether its first probe that met an error was refused on purpose. None until one has.
    is_refused: bool | None = None

    def spend(self, probe: str) -> bool:
        """Count a probe, unless there is no room for it. One that was counted before is free."""
        if probe not in self.probes:
            if not self.room:
                return False
            self.room -= 1
            self.probes.add(probe)
        return True

    def add(self, shared: "ProbeLog") -> None:
        """Take over what some shared work met. That had an allowance of its own."""
        self.probes |= shared.probes
        self.errors = shared.errors | self.errors
        self.missing += shared.missing
        self.answers |= shared.answers


@dataclass(frozen=True)
class Target:
    """The whole retriever, or a branch. That is run alone by its options, unless responses carry its hits."""

    name: str
    branch: Branch
    carried: bool = False

    @classmethod
    def carried_as(cls, name: str, declared: Branch | None) -> "Target":
        """A carried branch. If it is also declared, that tells its kind."""
        kind: str | None = None
        if declared is not None and declared.is_full_text(name):
            kind = BranchKind.FULL_TEXT
        elif declared is not None and declared.is_vector(name):
            kind = BranchKind.VECTOR
        elif declared is not None:
            kind = declared.kind
        return cls(name, Branch({}, kind), carried=True)

    def __str__(self) -> str:
        if self.name:
            return f"the {self.name} branch"
        return "the retriever"

    def hits_in(self, response: Response, k: int) -> Sequence[Hit] | None:
        """Its first k hits, best first; None if the response does not carry them."""
        if not self.carried:
            return best_first(response.hits)
        if self.name not in response.branches:
            return None
        return response.branches[self.name][:k]


WHOLE = Target("", Branch({}, BranchKind.OTHER))


def probe_error(
    requests: Sequence[Request], responses: Sequence[Response], asked_with: str, kind: ProbeKind | None
) -> str:
    """The message for probes of which some met an error."""
    failed = []
    for request, response in zip(requests, responses, strict=False):
        if response.error:
            failed.append((request, response.error))
    request, error = failed[0]
    remedy = "the check cannot be made until that is mended"
    if kind is not None:
        remedy += f'; if the retriever refuses {kind.what} on purpose, add "{kind.switch}" to [health] off'
    lines = [
        f"a probe met an error ({len(failed)} of {count(len(responses), 'probe')}): {error}",
        f'e.g. "{excerpt(request.query, 60)}" ({count(len(request.query), "character")}), with {asked_with}',
        remedy,
    ]
    return "\n".join(lines)


def deep_k_for(k: int) -> int:
    """How many hits a deeper request asks for."""
    return max(100, 2 * k)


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


def best_first(hits: Sequence[Hit]) -> Sequence[Hit]:
    """The hits as they are, unless they were arranged for a prompt."""
    if has_best_at_both_ends([hit.score for hit in hits if hit.score is not None]):
        return sorted(hits, key=lambda hit: -(hit.score or 0))
    return hits


def has_best_at_both_ends(scores: Sequence[float]) -> bool:
    """Whether hits were dealt to the two ends in turn, so that a long prompt has the worst in its middle."""
    if len(scores) < _FEWEST_TO_SHOW_A_SHAPE or max(scores) == min(scores):
        return False
    for ordered in (scores, scores[::-1]):
        in_turn = []
        for front, back in zip(ordered, reversed(ordered), strict=True):
            in_turn += [front, back]
        if all(first >= second for first, second in pairwise(in_turn[: len(scores)])):
            return True
    return False
