"""The kinds of probe that a sound retriever may refuse, the log of a check's probes, and what to say of an error."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...core.hits import Request, Response
from ...core.wording import count, excerpt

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
