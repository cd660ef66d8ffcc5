"""The sequences of steps to try: two fixed ones that have every kind of step, and then those that Hypothesis draws.

The state machine works on `Contents` alone, so drawing calls no index, and no failure changes what is drawn.
"""

from collections.abc import Iterable
from dataclasses import replace

from hypothesis import HealthCheck, Phase, Verbosity, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from .steps import COLLECTIONS, FEWEST_DOCUMENTS, IDS, Contents, Document, Step, Steps, short_documents
from .texts import NOTES, Texts

_STEPS_IN_A_SEQUENCE = 12
_EDITS = (
    "unchanged",
    "longer",
    "much longer",
    "cut end",
    "cut start",
    "one paragraph",
    "one word",
    "other",
    "copy",
    "revert",
)


class Script:
    """Steps that are written one after another, for an index that may have scopes, and may reopen."""

    def __init__(self, texts: Texts, is_scoped: bool, can_reopen: bool) -> None:
        self.steps: Steps = ()
        self.contents = Contents()
        self._texts = texts
        self._is_scoped = is_scoped
        self._can_reopen = can_reopen
        self._topics_taken = 0

    @property
    def present(self) -> list[str]:
        """The ids that are in the index: those that collide, and two others if there are any."""
        others = [id for id in self.contents.documents if id not in IDS]
        return [id for id in IDS if id in self.contents.documents] + others[:2]

    def write(self, *edits: tuple[str, str]) -> None:
        """Upsert one batch, given the id and the edit of each document. One that is absent is added."""
        self._add(Step.upsert(self._edited(id, edit) for id, edit in edits))

    def add_short_documents(self, number: int) -> None:
        """Upsert one batch of documents that have a paragraph each."""
        self._add(Step.upsert(short_documents(self._texts, number, self._is_scoped)))

    def delete(self, *ids: str) -> None:
        """Delete these documents in one call."""
        self._add(Step("delete", ids=ids))

    def reopen(self) -> None:
        """Close the index and open it again, if it can."""
        if self._can_reopen:
            self._add(Step("reopen"))

    def _add(self, step: Step) -> None:
        self.steps += (step,)
        self.contents = self.contents.after(step)

    def _edited(self, id: str, edit: str) -> Document:
        old = self.contents.documents.get(id)
        earlier = [each for each in self.contents.versions if each.id == id and each != old]
        others = [self.contents.documents[other] for other in self.present if other != id]
        if earlier and (edit == "revert" or (edit == "unchanged" and old is None)):
            return earlier[-1]
        if old is None:
            collection = COLLECTIONS[len(self.contents.versions) % len(COLLECTIONS)] if self._is_scoped else None
            return Document(id, others[0].paragraphs if others and edit == "copy" else self._new_text(), collection)
        if edit == "move" and old.collection:
            return replace(old, collection=COLLECTIONS[COLLECTIONS.index(old.collection) - 1])
        text = old.paragraphs
        middle = len(text) // 2
        if edit == "longer":
            text += self._new_text()[:2]
        elif edit == "much longer":
            text += self._new_text() + self._new_text() + self._new_text()
        elif edit == "cut end":
            text = text[: middle // 2 + 1]
        elif edit == "cut start":
            text = text[middle:]
        elif edit == "one paragraph":
            text = (*text[:middle], self._new_text()[0], *text[middle + 1 :])
        elif edit == "one word":
            # The first such edit brings the sentence that has the word.
            first, second = NOTES
            changed = tuple({first: second, second: first}.get(name, name) for name in text)
            text = changed if changed != text else (*text[:middle], first, *text[middle:])
        elif edit == "copy" and others:
            text = others[0].paragraphs
        elif edit != "unchanged":
            text = self._new_text()
        return replace(old, paragraphs=tuple(dict.fromkeys(text)))

    def _new_text(self) -> tuple[str, ...]:
        """The next topic. They come in one order, so that the same documents recur, and need no new embeddings."""
        self._topics_taken += 1
        return self._texts.topics[(self._topics_taken - 1) % len(self._texts.topics)]


def every_kind_of_step(script: Script) -> Steps:
    """A fixed sequence on a small index."""
    first, second, third, fourth = IDS
    script.add_short_documents(FEWEST_DOCUMENTS)
    script.write((first, "other"))
    script.write((second, "other"), (third, "other"))
    script.write((first, "unchanged"))
    script.write((first, "much longer"))
    script.write((first, "cut end"))
    script.write((second, "other"))
    script.write((third, "one paragraph"))
    script.write((third, "one word"))
    script.write((third, "one word"))
    script.write((third, "move"))
    script.reopen()
    script.write((second, "revert"))
    script.delete(first)
    script.write((fourth, "other"))
    script.write((first, "unchanged"))
    script.write((fourth, "copy"))
    script.delete(first, third)
    script.reopen()
    return script.steps


def with_a_large_batch(script: Script, texts: Texts) -> Steps:
    """A fixed sequence on an index with nearly all the paragraphs. No two documents share one."""
    first, second, third, _ = IDS
    script.add_short_documents(sum(map(len, texts.topics[4:])))
    script.write((first, "other"), (second, "other"))
    script.write((first, "other"), (second, "cut start"))
    script.delete(*list(script.contents.documents)[1::7])
    script.reopen()
    script.write((third, "other"))
    return script.steps


def sequences(texts: Texts, is_scoped: bool, can_reopen: bool, budget: int, number: int) -> list[Steps]:
    """Sequences that have `budget` steps in all. `number` seeds those that are drawn."""
    found = [
        every_kind_of_step(Script(texts, is_scoped, can_reopen)),
        with_a_large_batch(Script(texts, is_scoped, can_reopen), texts),
    ]
    edits = st.sampled_from([*_EDITS, "move", "move"] if is_scoped else _EDITS)

    @seed(number)
    class Life(RuleBasedStateMachine):
        def __init__(self) -> None:
            super().__init__()
            self.script = Script(texts, is_scoped, can_reopen)

        @initialize(others=st.sampled_from([FEWEST_DOCUMENTS, 3 * FEWEST_DOCUMENTS, 0]))
        def begin(self, others: int) -> None:
            if others:
                self.script.add_short_documents(others)
            self.script.write((IDS[0], "other"))

        @rule(id=st.sampled_from(IDS), edit=edits)
        def upsert_one(self, id: str, edit: str) -> None:
            self.script.write((id, edit))

        @rule(batch=st.dictionaries(st.sampled_from(IDS), edits, min_size=2))
        def upsert_several(self, batch: dict[str, str]) -> None:
            self.script.write(*batch.items())

        @precondition(lambda self: self.script.present)
        @rule(data=st.data())
        def delete(self, data: st.DataObject) -> None:
            self.script.delete(*data.draw(st.lists(st.sampled_from(self.script.present), min_size=1, unique=True)))

        @precondition(lambda self: can_reopen and self.script.steps[-1].call != "reopen")
        @rule()
        def reopen(self) -> None:
            self.script.reopen()

        def teardown(self) -> None:
            drawn.append(self.script.steps)

    drawn: list[Steps] = []
    how = settings(
        # Many draws repeat another with a small change, and only the most different are used.
        max_examples=max(40, budget // 2),
        stateful_step_count=_STEPS_IN_A_SEQUENCE - 1,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )
    if budget > sum(map(len, found)):
        run_state_machine_as_test(Life, settings=how)
    return _within(budget, found, drawn)


def _within(budget: int, fixed: list[Steps], drawn: list[Steps]) -> list[Steps]:
    """The fixed sequences, and then each time the drawn one with most that is new. The last is cut at the budget."""
    chosen = []
    seen: set[object] = set()
    left = {steps: set(_turns(steps)) for steps in drawn if steps}
    while budget > 0 and (fixed or left):
        steps = fixed.pop(0) if fixed else max(left, key=lambda steps: len(left[steps] - seen))
        left.pop(steps, None)
        seen.update(_turns(steps))
        chosen.append(steps[:budget])
        budget -= len(steps)
    return chosen


def _turns(steps: Steps) -> Iterable[object]:
    """Each two changes that follow one another, which is what most faults need."""
    contents = Contents()
    last: set[object] = set()
    for step in steps:
        changes = contents.changes_by(step)
        is_batch = len(step.documents) + len(step.ids) > 1
        yield from ((before, after, is_batch) for before in last for after in changes)
        last = set(changes)
        contents = contents.after(step)
