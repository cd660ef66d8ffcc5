"""The further searches that explain misses."""

from collections.abc import Collection

from ...model.requests import Request, Response
from ...running.runs import Run
from ...settings.values import Options
from ...text.wording import excerpt
from ..health.probes import ProbeKind


class Asker:
    """Gives one miss its further responses: new ones if it `may_search`, and else those that the run already has."""

    def __init__(self, run: Run, may_search: bool, off: Collection[str]) -> None:
        """`off` names the kinds of probe that the retriever is known to refuse."""
        self._full = run.variant
        self._may_search = may_search
        self._off = off
        # The searches that had a response.
        self.used: set[tuple[Request, str]] = set()
        # The first error that no setting expects.
        self.error: str | None = None

    def ask(self, request: Request, options: Options, kind: ProbeKind | None = None) -> Response | None:
        """The response under these options, which may include k; None if there is none, or it is an error."""
        response = self._response(request, options)
        if response is None or not response.error:
            return response
        if self.error is None and (kind is None or kind.switch not in self._off):
            first_line = response.error.partition("\n")[0]
            self.error = f'{first_line}, for "{excerpt(request.query, 60)}" with k={options.get("k", self._full.k)}'
            if kind is not None:
                self.error += f'; if it refuses {kind.what} on purpose, add "{kind.switch}" to [health] off'
        return None

    def try_asking(self, request: Request, options: Options) -> Response | None:
        """As `ask`, for a request that a sound retriever may refuse, such as one with no tenant."""
        response = self._response(request, options)
        if response is None or response.error:
            return None
        return response

    def _response(self, request: Request, options: Options) -> Response | None:
        system = self._full.system
        if not system.can_search:
            return None
        variant = self._full.changed("a search for a miss", options)
        if self._may_search:
            response: Response | None = system.search([request], variant)[0]
        else:
            response = system.known_response(request, variant)
        if response is not None:
            self.used.add((request, variant.key))
        return response
