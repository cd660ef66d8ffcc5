"""The kinds of probe that a sound retriever may refuse, and what to say when a probe meets an error."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...model.requests import Request, Response
from ...text.wording import clip, count


class CheckBroke(Exception):
    """A check could not be carried out. That fails the run, even if the check's findings are only advisory."""


@dataclass(frozen=True)
class ProbeKind:
    """What such probes are, in words, and the name that turns them off in [health] off."""

    what: str
    switch: str


DEEP = ProbeKind("requests for more than k hits", "depth")
OWN_WORDS = ProbeKind("queries made of a passage's first words", "self_retrieval")
WHOLE_TEXT = ProbeKind("queries as long as a passage", "whole_text")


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
        f'e.g. "{clip(request.query, 60)}" ({count(len(request.query), "character")}), with {asked_with}',
        remedy,
    ]
    return "\n".join(lines)
