"""Probes: the searches that health checks make beyond the cases, and the kinds that a sound retriever may refuse."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...core.hits import Request, Response
from ...core.wording import count, excerpt
from ...settings.values import Settings
from . import MAX_K

NEEDS_CASES = "needs cases; give --rag-cases"
NEEDS_CORPUS = "needs the passages; give --rag-corpus"
NEEDS_BRANCHES = "needs the branches of a hybrid; return them with the hits, or give --rag-branch NAME:KEY=VALUE"
NEEDS_ANSWERS = "needs answers to queries made of a passage's words"
TOO_FEW_CALLS = "needs more probes than it is allowed; raise [health] calls"


class CheckBroke(Exception):
    """A check could not be carried out. That fails the run, even if the check's findings are only advisory."""


@dataclass(frozen=True)
class ProbeKind:
    """What such probes are, in words, and the name that turns them off in [health] off."""

    what: str
    switch: str

    @property
    def remedy(self) -> str:
        """What to do if the retriever refuses such probes on purpose."""
        remedy = f'if the retriever refuses {self.what} on purpose, add "{self.switch}" to [health] off'
        if self is DEEP:
            remedy += ", or set [health] max_k to the most that it allows"
        return remedy


DEEP = ProbeKind("requests for more than k hits", "depth")
OWN_WORDS = ProbeKind("queries made of a passage's words", "self_retrieval")
WHOLE_TEXT = ProbeKind("queries as long as a passage", "whole_text")


@dataclass
class ProbeLog:
    """What one check or observation has met so far, besides its findings."""

    # How many more probes it may send.
    room: int = sys.maxsize
    # Whether [health] calls applies to it, as it does not to a user's check.
    is_limited: bool = False
    # A short hash of each extra call that it needed, so that those which checks share are counted once.
    probes: set[str] = field(default_factory=set)
    # The first error of each kind of probe. Any one fails the check.
    errors: dict[ProbeKind | None, str] = field(default_factory=dict)
    # The parts of the check that were not made, each with the reason.
    missing: list[str] = field(default_factory=list)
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
        """Take over what an observation met. That had an allowance of its own."""
        self.probes |= shared.probes
        self.errors = shared.errors | self.errors
        self.missing += [part for part in shared.missing if part not in self.missing]


def probe_error(
    requests: Sequence[Request], responses: Sequence[Response], asked_with: str, kind: ProbeKind | None
) -> str:
    """The message for probes of which some met an error."""
    failed = []
    for request, response in zip(requests, responses, strict=False):
        if response.error:
            failed.append((request, response.error))
    request, error = failed[0]
    remedy = "the check cannot be made until that is fixed"
    if kind is not None:
        remedy += f"; {kind.remedy}"
    lines = [
        f"a probe met an error ({len(failed)} of {count(len(responses), 'probe')}): {error}",
        f'e.g. "{excerpt(request.query, 60)}" ({count(len(request.query), "character")}), with {asked_with}',
        remedy,
    ]
    return "\n".join(lines)


def deep_k(settings: Settings, k: int, wanted: int = 100) -> int:
    """How many hits a deeper request asks for. It is k itself if [health] max_k allows no more."""
    deepest = max(wanted, 2 * k)
    return max(k, min(deepest, settings[MAX_K] or deepest))
