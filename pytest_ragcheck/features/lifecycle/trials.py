"""Taking a new index through a sequence of steps, and judging it: by the invariants, or by the health checks."""

import time
from collections import Counter
from contextlib import closing
from dataclasses import replace

from ...core.corpus import Corpus
from ...core.dataset import Dataset
from ...core.hits import Hit, Response
from ...core.verdicts import Status, Verdict
from ...evaluation.evaluation import Evaluation
from ...evaluation.inputs import SystemMaker
from ...evaluation.outcomes import conclude, run_all
from ...evaluation.plan import Plan
from ...evaluation.run_info import start_time
from ...measures.tokens import ESTIMATE
from ...retrievers.cache import Key, ResponseCache
from ...settings.values import Settings
from .. import health
from ..health.feature import CHECKS, Health
from .indexes import Failure, Index, IndexClass, Symptom
from .invariants import Allowances, check, require_sound_hits
from .rebuilds import (
    final_requests,
    rebuild,
    require_full_answers,
    require_same_rankings,
    settle_doubts,
    starved_requests,
)
from .steps import Change, Contents, Steps
from .texts import Texts

# This is about how long the documents are, which here is our choice and not the user's.
_ADVISORY = "passage_end"
# Where ties fall at random, two new indexes may agree by chance, so a difference must show each of so many times.
_TIMES_FOR_RANKINGS = 3
# These read the text, which is not what is under test.
_OFF = ("corpus_text", "source_text")


class Trials:
    """Runs sequences of steps on one class, and keeps count.

    Attributes:
        allowed: What new indexes get wrong too.
        changes: How many steps made each kind of change.
        compared: How many sequences ended in a comparison with new indexes.
        health: The verdicts of the last run of the health checks, by name.
    """

    def __init__(self, kind: IndexClass, texts: Texts) -> None:
        self.kind = kind
        self.texts = texts
        self.allowed = Allowances()
        self.changes: Counter[Change] = Counter()
        self.compared = 0
        self.health: dict[str, Verdict] = {}

    def by_invariants(self, steps: Steps, pause: float = 0) -> Failure | None:
        """The first fault after any step or at the end. `pause` is the seconds to wait after the last step."""
        for times in range(1, _TIMES_FOR_RANKINGS + 1):
            try:
                self._require_invariants(steps, pause)
            except Failure as failure:
                if failure.symptom is not Symptom.RANKING or times == _TIMES_FOR_RANKINGS:
                    return failure
            else:
                break
        return None

    def _require_invariants(self, steps: Steps, pause: float) -> None:
        kind, texts = self.kind, self.texts
        contents = Contents()
        doubts = []
        with kind.new_index(texts) as index:
            for step in steps:
                self.changes.update(contents.changes_by(step))
                contents = contents.after(step)
                index.take(step)
                time.sleep(pause if len(index.steps) == len(steps) else 0)
                doubts.append(check(index, contents, texts, kind.needs_scope, self.allowed))
            groups = final_requests(contents, texts)
            requests = [request for some in groups.values() for request in some]
            answers = index.ask(requests)
            require_sound_hits(answers, steps, contents)
            starved = starved_requests(index, contents, texts, kind.settings.k) if requests else {}
        # Only now, since a class may not allow two indexes at once.
        for each in doubts:
            settle_doubts(kind, each, texts, self.allowed)
        if requests:
            rebuilds = rebuild(kind, contents, texts, [*requests, *starved])
            require_full_answers(steps, starved, rebuilds, kind.settings.k)
            require_same_rankings(steps, answers, rebuilds, groups, kind.settings.k)
            self.compared += 1

    def by_health_checks(self, steps: Steps, pause: float = 0) -> Failure | None:
        """What the built-in health checks find after the last step, with the documents as their corpus."""
        contents = Contents.of(steps)
        corpus = Corpus(document.passage(self.texts) for document in contents.documents.values())
        settings = _for_health_checks(self.kind.settings)
        dataset = Dataset((), corpus)
        feature = Health(settings, dataset)
        # A check of the user's own knows the user's documents, and these are ours.
        checks = tuple(each for each in feature.checks if each.name in CHECKS and each.name not in _OFF)
        plan = Plan(settings, dataset, (feature,), checks, ESTIMATE, start_time())
        try:
            with (
                self.kind.new_index(self.texts) as index,
                closing(SystemMaker(settings, dataset, _TracingCache(index, contents), None)) as maker,
            ):
                for step in steps:
                    index.take(step)
                time.sleep(pause)
                evaluation = Evaluation(plan, maker.from_object(index.instance, self.kind.name))
                evaluation.validate()
                evaluation.prepare()
                outcomes = run_all(evaluation)
        except Failure as failure:
            return failure
        for each in checks:
            if each.name == _ADVISORY and outcomes.found_a_fault(each.key):
                outcomes.verdicts[each.key] = Verdict(Status.ADVISORY, outcomes.verdicts[each.key].message)
        conclude(evaluation, outcomes)
        self.health = {each.name: outcomes.verdicts[each.key] for each in checks if each.key in outcomes.verdicts}
        if outcomes.passed:
            return None
        failed = {name: verdict for name, verdict in self.health.items() if verdict.status is Status.FAILED}
        leading = [name for name, verdict in failed.items() if "effect_of" not in verdict.data]
        text = "\n".join([*(f"{name}: {failed[name].message}" for name in leading), *outcomes.failures])
        # Those lines ask for the user's own chunks as the corpus, which here would change nothing.
        lines = [line for line in text.split("\n") if not line.startswith("not checked: ")]
        what = f"the index fails the health checks ({', '.join(failed)})" if failed else "the health checks did not run"
        return Failure(Symptom.HEALTH, steps, what, *lines)


class _TracingCache(ResponseCache):
    """Every response to a health check passes here, and so its hits are traced, and get the ids of their documents."""

    def __init__(self, index: Index, contents: Contents) -> None:
        super().__init__()
        self._index = index
        self._contents = contents

    def put(self, key: Key, response: Response) -> None:
        """Keep a response. Raises Stop if it has a hit that was not written."""
        super().put(key, replace(response, hits=tuple(map(self._with_doc, response.hits))))

    def _with_doc(self, hit: Hit) -> Hit:
        traced = self._index.trace(hit)
        holders = [each.id for name in sorted(traced.paragraphs) for each in self._contents.holders(name)]
        return replace(hit, doc=traced.doc or next(iter(holders), hit.doc))


def _for_health_checks(settings: Settings) -> Settings:
    """The settings, less those that are about another retriever or about the user's own passages."""
    values = {setting.name: setting.default for setting, _ in settings.non_empty() if setting.reference_only}
    values |= {health.LANCEDB.name: (), health.SOURCES.name: ()}
    return settings.replace(**values, partition=None, scheduler=None, concurrency=1)
