"""A retriever with the cases that were made to miss in it, and what truly causes each miss."""

import json
import re
import zlib
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from pytest_ragcheck import Passage

from planted.hybrid import EMBEDDER, Hybrid, K, Store, stems_of
from zoo.common import words_of

# The share of its runs of three words that a passage has in common with a copy.
SAME_TEXT = 0.7


@dataclass(frozen=True)
class Plant:
    """A case, and how it was made to miss. Its gold is the quote if it has one, and else the passages."""

    id: str
    query: str
    passages: tuple
    quote: str | None = None
    scope: tuple | None = None
    filters: dict | None = None
    manner: str = ""
    # The ids of the chunks that a split quote lies in.
    pieces: tuple = ()
    stage: str | None = None

    @property
    def ids(self):
        return [passage.id for passage in self.passages]

    def to_case(self):
        case = {"id": self.id, "query": self.query, "gold": self.ids}
        if self.quote:
            case["gold"] = [{"quote": self.quote}]
        if self.scope:
            case["scope"] = list(self.scope)
        if self.filters:
            case["filters"] = self.filters
        return case


def plain(text):
    return f" {' '.join(words_of(text.lower()))} "


@cache
def runs_of(text, length):
    words = words_of(text.lower())
    return frozenset(tuple(words[start : start + length]) for start in range(len(words) - length + 1))


def body_of(passage):
    return passage.text.removeprefix(f"{passage.title}\n")


def is_copy(hit, gold):
    runs = runs_of(body_of(gold), 3)
    return hit.id != gold.id and len(runs & runs_of(hit.text, 3)) >= SAME_TEXT * len(runs)


@dataclass(frozen=True)
class Scene:
    """A retriever with faults of one cause, the corpus that its owner would give, and the cases."""

    cause: str
    retriever: Hybrid
    corpus: dict = field(repr=False)
    plants: tuple = field(repr=False)

    def true_cause(self, plant):
        """The first cause of the table that holds, and its stage. The cause is None if the case does not miss."""
        store = self.retriever.store
        ranking, branches, stages = self.retriever.trace(plant.query, plant.scope, plant.filters)
        hits = [store.passages[passage_id] for passage_id in ranking[:K]]
        gold = set(plant.pieces or plant.ids)

        def has_gold(ids):
            if plant.pieces:
                return gold.issubset(ids)
            return not gold.isdisjoint(ids)

        if has_gold(ranking[:K]):
            return None, None
        if not has_gold(self.corpus):
            return "stale", None
        if plant.quote:
            for hit in hits:
                if hit.id in plant.pieces or runs_of(plant.quote, 6) & runs_of(hit.text, 6):
                    return "cut", None
        elif any(is_copy(hit, passage) for hit in hits for passage in plant.passages):
            return "duplicate", None

        held = any(has_gold(found[:K]) for found in branches.values())
        taken_out_by = None
        for name, found in (stages or {"fusion": ranking}).items():
            if held and not has_gold(found[:K]):
                taken_out_by = name
            held = has_gold(found[:K])
        if taken_out_by:
            return "dropped", taken_out_by

        if has_gold(self.retriever.trace(plant.query)[0][:K]):
            return "filtered", None
        if has_gold(ranking):
            return "ranked_low", None
        if not has_gold(store.passages):
            return "not_indexed", None
        for passage in plant.passages:
            if passage.id in list(store.by_words(passage.text, {}))[:K]:
                return "unmatched", None
        return "not_indexed", None

    def verified(self, most):
        """The scene with only the attempts that miss for its cause: one for each case, and the first `most`."""
        plants = {}
        for plant in self.plants:
            if plant.id in plants or len(plants) == most:
                continue
            cause, stage = self.true_cause(plant)
            if cause == self.cause:
                plants[plant.id] = replace(plant, stage=stage)
        return replace(self, plants=tuple(plants.values()))


def read_lines(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


class Sound:
    """The suite and its retriever before any fault. Articles are in four collections, and all are in English."""

    def __init__(self, suite, source):
        self.corpus = {}
        for row in read_lines(suite / "corpus.jsonl"):
            collection = f"c{zlib.crc32(row['title'].encode()) % 4}"
            self.corpus[row["id"]] = Passage(
                row["id"], row["text"], row["title"], collection=collection, metadata={"language": "en"}
            )
        texts = [passage.content for passage in self.corpus.values()]
        self.vectors = dict(zip(self.corpus, EMBEDDER.embed(texts, "document"), strict=True))
        self.retriever = Hybrid(Store(self.corpus.values(), self.vectors))
        self.cases = [case for case in read_lines(suite / "cases.jsonl") if case["origin"] == "expert"]
        self.last_turns = {}
        for row in read_lines(source / "mtrag-human" / "retrieval_tasks" / "clapnq" / "clapnq_lastturn.jsonl"):
            self.last_turns[row["_id"]] = row["text"].removeprefix("|user|: ")
        self.all_words = "|".join(plain(passage.text) for passage in self.corpus.values())

    @cached_property
    def found(self):
        """The cases that are found, with the gold that is found first. A third have a scope, and a third a filter."""
        plants = []
        for number, case in enumerate(self.cases):
            plant = Plant(case["id"], case["query"], tuple(self.corpus[gold] for gold in case["gold"]))
            if number % 3 == 1:
                plant = in_scope(plant)
            elif number % 3 == 2:
                plant = in_english(plant)
            top = self.top(plant)
            if not set(plant.ids).isdisjoint(top):
                ordered = sorted(plant.passages, key=lambda passage: [*top, passage.id].index(passage.id))
                plants.append(replace(plant, passages=tuple(ordered)))
        return plants

    @cached_property
    def found_singly(self):
        """A case for each gold passage that is found, with that label alone. Every fourth label is a quote."""
        plants = []
        for plant in self.found:
            top = self.top(plant)
            for passage in plant.passages:
                if passage.id in top:
                    plants.append(replace(plant, passages=(passage,)))
        return self.partly_quoted(plants)

    def top(self, plant):
        return self.retriever.trace(plant.query, plant.scope, plant.filters)[0][:K]

    def quoted(self, plant):
        """The case labelled by the sentence that is most like its query, if one is of an answer's length and unique."""
        passage = plant.passages[0]
        sentences = re.split(r"(?<= \.) +|\n", body_of(passage))
        sentences.sort(key=lambda sentence: -len(stems_of(sentence) & stems_of(plant.query)))
        for sentence in sentences:
            if 16 <= len(words_of(sentence)) <= 45 and self.all_words.count(plain(sentence)) == 1:
                return replace(plant, passages=(passage,), quote=sentence.strip())
        return plant

    def partly_quoted(self, plants):
        plants = list(plants)
        for number in range(0, len(plants), 4):
            plants[number] = self.quoted(plants[number])
        return plants

    def with_index(self, passages, vectors=None):
        return Hybrid(Store(list(passages), self.vectors | (vectors or {})))

    def without(self, plants):
        lost = {passage_id for plant in plants for passage_id in plant.ids}
        return {passage_id: passage for passage_id, passage in self.corpus.items() if passage_id not in lost}


def in_scope(plant):
    return replace(plant, scope=tuple(sorted({passage.collection for passage in plant.passages})), filters=None)


def in_english(plant):
    return replace(plant, scope=None, filters={"language": "en"})
