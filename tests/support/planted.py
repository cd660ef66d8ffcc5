"""Misses of known cause, planted in a hybrid retriever on ClapNQ, and what the plugin makes of them.

Each fault starts from cases that the sound retriever finds. `true_cause` then decides, from the retriever's insides and
with none of the plugin's code, which attempts became misses of that cause. What the plugin says selects nothing.
"""

import html
import json
import re
import textwrap
import zlib
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import cycle

import numpy as np

from pytest_ragcheck import Passage, evaluate
from pytest_ragcheck.checks.health import CHECKS
from ragcheck_retriever.embedding import DEFAULT_MODEL, Embedder

from zoo.common import keywords_of, words_of

CAUSES = ("stale", "duplicate", "cut", "dropped", "filtered", "ranked_low", "not_indexed", "unmatched")
TRACED = "branches and stages"
HITS_ALONE = "hits alone"
K = 10
# The candidates of each branch, whatever k is. So there is a depth past which no request reaches.
POOL = 100
RERANKED = 30
RRF_CONSTANT = 60
# The share of its runs of three words that a passage has in common with a copy.
SAME_TEXT = 0.7
EMBEDDER = Embedder(DEFAULT_MODEL)


@cache
def query_vector(query):
    return EMBEDDER.embed([query], "query")[0]


@cache
def analyzer():
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    builder = TextAnalyzerBuilder(Tokenizer.simple())
    for step in (Filter.lowercase(), Filter.ascii_fold(), Filter.stemmer("english")):
        builder = builder.filter(step)
    return builder.build()


@cache
def stems_of(text):
    return frozenset(analyzer().analyze(" ".join(keywords_of(text))))


class Store:
    """Passages in a tantivy index and a matrix of vectors. Both are filtered before they are searched."""

    def __init__(self, passages, vectors):
        import tantivy

        self.passages = {passage.id: passage for passage in passages}
        self.ids = list(self.passages)
        self.matrix = np.array([vectors[passage_id] for passage_id in self.ids])
        self.columns = {
            "collection": np.array([passage.collection for passage in passages]),
            "language": np.array([passage.metadata.get("language", "") for passage in passages]),
        }
        builder = tantivy.SchemaBuilder()
        builder.add_unsigned_field("row", fast=True)
        builder.add_text_field("body", tokenizer_name="words", index_option="freq")
        for name in self.columns:
            builder.add_text_field(name, tokenizer_name="raw")
        self.schema = builder.build()
        index = tantivy.Index(self.schema)
        index.register_tokenizer("words", analyzer())
        # One thread writes one segment, so that ties fall the same way each time.
        writer = index.writer(num_threads=1)
        for row, passage in enumerate(passages):
            labels = {name: str(column[row]) for name, column in self.columns.items()}
            document = tantivy.Document(body=passage.content, **labels)
            document.add_unsigned("row", row)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
        self.searcher = index.searcher()

    def by_words(self, query, where):
        from tantivy import Occur, Query

        terms = []
        for stem in sorted(stems_of(query)):
            terms.append((Occur.Should, Query.term_query(self.schema, "body", stem, index_option="freq")))
        clauses = [(Occur.Must, Query.boolean_query(terms))]
        for name, values in where.items():
            clauses.append((Occur.Must, Query.const_score_query(Query.term_set_query(self.schema, name, values), 0.0)))
        hits = self.searcher.search(Query.boolean_query(clauses), POOL, count=False).hits
        rows = self.searcher.fast_field_values("row", [address for _, address in hits])
        return {self.ids[row]: score for row, (score, _) in zip(rows, hits, strict=True)}

    def by_vector(self, query, where):
        scores = self.matrix @ query_vector(query)
        for name, values in where.items():
            scores[~np.isin(self.columns[name], values)] = -np.inf
        rows = np.argpartition(-scores, POOL)[:POOL]
        rows = sorted(rows, key=lambda row: (-scores[row], row))
        return {self.ids[row]: float(scores[row]) for row in rows if scores[row] > -np.inf}


def reciprocal_ranks(branches):
    scores = Counter()
    for ranking in branches.values():
        for rank, passage_id in enumerate(ranking, start=1):
            scores[passage_id] += 1 / (RRF_CONSTANT + rank)
    return [passage_id for passage_id, _ in scores.most_common()]


def raw_scores(branches):
    """Scores are added unscaled, so BM25's swamp the cosines."""
    scores = Counter()
    for ranking in branches.values():
        scores.update(ranking)
    return [passage_id for passage_id, _ in scores.most_common()]


def by_coverage(query, passages):
    """The sound reranker: a passage that has more of the query's words moves up a few places."""
    asked = stems_of(query)
    scores = {}
    for rank, passage in enumerate(passages[:RERANKED]):
        scores[passage.id] = 10 * len(asked & stems_of(passage.content)) / max(1, len(asked)) - rank
    return sorted(passages[:RERANKED], key=lambda passage: -scores[passage.id]) + passages[RERANKED:]


def by_density(query, passages):
    """A reranker that favours short passages, and returns only those that it scored."""
    asked = stems_of(query)

    def density(passage):
        stems = stems_of(passage.content)
        return len(asked & stems) / len(stems)

    return sorted(passages[:RERANKED], key=density, reverse=True)


def two_per_article(query, passages):
    seen = Counter()
    kept = []
    for passage in passages:
        seen[passage.title] += 1
        if seen[passage.title] <= 2:
            kept.append(passage)
    return kept


def newest_only(query, passages):
    """Of a passage and its copy, only the copy is returned."""
    replaced = {passage.metadata.get("replaces") for passage in passages}
    return [passage for passage in passages if passage.id not in replaced]


@dataclass(frozen=True)
class Hybrid:
    """BM25 and vectors, fused, and then the later stages in order."""

    store: Store
    fuse: object = reciprocal_ranks
    later: tuple = (("reranked", by_coverage),)

    def trace(self, query, scope=None, filters=None):
        """The whole ranking, and those of the branches and stages, as lists of ids."""
        where = {name: [value] for name, value in (filters or {}).items()}
        if scope is not None:
            where["collection"] = list(scope)
        branches = {"bm25": self.store.by_words(query, where), "vector": self.store.by_vector(query, where)}
        ranking = self.fuse(branches)
        stages = {}
        if self.later:
            stages["fused"] = ranking
        for name, stage in self.later:
            passages = [self.store.passages[passage_id] for passage_id in ranking]
            ranking = [passage.id for passage in stage(query, passages)]
            stages[name] = ranking
        return ranking, {name: list(found) for name, found in branches.items()}, stages

    def hits(self, ids):
        hits = []
        for passage_id in ids:
            passage = self.store.passages[passage_id]
            hits.append({"id": passage_id, "text": passage.text, "collection": passage.collection})
        return hits

    def hits_alone(self, query, k, *, scope=None, filters=None):
        ranking, _, _ = self.trace(query, scope, filters)
        return self.hits(ranking[:k])

    def traced(self, query, k, *, scope=None, filters=None):
        ranking, branches, stages = self.trace(query, scope, filters)
        response = {"hits": self.hits(ranking[:k]), "branches": branches}
        if stages:
            response["stages"] = stages
        return response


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


def apart(plants):
    """Those that share no gold with an earlier one, so that each fault touches one case."""
    taken = set()
    kept = []
    for plant in plants:
        if taken.isdisjoint(plant.ids):
            taken.update(plant.ids)
            kept.append(plant)
    return kept


def labelled(plants, manner):
    return [replace(plant, manner=manner) for plant in plants]


def stale(sound):
    plants = labelled(sound.partly_quoted(sound.found[0::5]), "deleted")
    corpus = sound.without(plants)
    yield Scene("stale", sound.with_index(corpus.values()), corpus, plants).verified(40)


def not_indexed(sound):
    plants = labelled(sound.partly_quoted(sound.found[1::4]), "lost by the ingest")
    retriever = sound.with_index(sound.without(plants).values())
    yield Scene("not_indexed", retriever, sound.corpus, plants).verified(40)


def _detokenized(text):
    return re.sub(r" ([,.;:)?!]|'s|n't)", r"\1", text).replace("( ", "(").replace(" - ", "-")


def _hyphenated(text):
    """Lines of a PDF, where a long word at the end of one is broken."""
    lines = textwrap.wrap(text, 80)
    return re.sub(r"\n([a-z]{4})([a-z]{4,})", r" \1-\n\2", "\n".join(lines))


def _misread(text):
    """One word in forty is misread."""
    words = text.split(" ")
    for number in range(7, len(words), 40):
        words[number] = words[number].replace("m", "rn").replace("l", "1").replace("e", "c")
    return " ".join(words)


def _shortened(text):
    words = text.split(" ")
    return " ".join(words[: len(words) * 9 // 10])


REINGESTS = {
    "the same bytes": lambda passage: passage.text,
    "punctuation closed up": lambda passage: _detokenized(passage.text),
    "no title line": body_of,
    "Markdown heading": lambda passage: f"## {passage.title}\n\n{_detokenized(body_of(passage))}",
    "header and footer": lambda passage: f"From Wikipedia, the free encyclopedia\n{passage.text}\nPage 3 of 12",
    "HTML tags and entities": lambda passage: f"<p>{html.escape(passage.text)}</p>",
    "footnote marks": lambda passage: passage.text.replace(" . ", ".[12] "),
    "lines hyphenated": lambda passage: _hyphenated(passage.text),
    "OCR slips": lambda passage: _misread(passage.text),
    "last tenth in the next chunk": lambda passage: _shortened(passage.text),
}


def duplicate(sound):
    """Half of the copies take the old row's place in the index. The others win over it in a stage."""
    attempts = apart(replace(plant, passages=plant.passages[:1]) for plant in sound.found[2::3])[:44]
    plants = []
    copies = {}
    vectors = {}
    index = dict(sound.corpus)
    for number, (plant, manner) in enumerate(zip(attempts, cycle(REINGESTS))):
        (gold,) = plant.passages
        metadata = {**gold.metadata, "replaces": gold.id}
        copy = replace(gold, id=f"{zlib.crc32(gold.id.encode()):08x}", text=REINGESTS[manner](gold), metadata=metadata)
        copies[copy.id] = copy
        # Near enough to its own, and there is less to embed.
        vectors[copy.id] = sound.vectors[gold.id]
        if number // len(REINGESTS) % 2:
            del index[gold.id]
        plants.append(replace(plant, manner=manner))
    retriever = sound.with_index((index | copies).values(), vectors)
    retriever = replace(retriever, later=(*retriever.later, ("deduplicated", newest_only)))
    corpus = dict(sound.corpus)
    for copy in copies.values():
        corpus[copy.id] = replace(copy, metadata={"language": "en"})
    yield Scene("duplicate", retriever, corpus, plants).verified(40)


# How far into the quote the first chunk ends, the words that the next repeats, and whether a word is broken.
SPLITS = {
    "at a fifth": (0.2, 0, False),
    "at a third": (0.35, 0, False),
    "in the middle": (0.5, 0, False),
    "at two thirds": (0.65, 0, False),
    "at four fifths": (0.8, 0, False),
    "with an overlap": (0.6, 4, False),
    "inside a word": (0.5, 0, True),
}


def _split(text, quote, share, overlap, inside_word):
    start = text.index(quote)
    spaces = [start + match.start() for match in re.finditer(r" (?=\w)", quote)]
    place = int(len(spaces) * share)
    if inside_word:
        end = text.index(re.search(r"[a-z]{4}", text[spaces[place] :])[0], spaces[place]) + 2
        return text[:end], text[end:]
    return text[: spaces[place]], text[spaces[place - overlap] + 1 :]


def cut(sound):
    """The gold's passage becomes two chunks, of which only the first begins with the title."""
    quoted = [plant for plant in map(sound.quoted, sound.found) if plant.quote]
    attempts = apart(quoted)[:70]
    splits = {}
    plants = []
    for plant, manner in zip(attempts, cycle(SPLITS)):
        (gold,) = plant.passages
        first, second = _split(gold.text, plant.quote, *SPLITS[manner])
        chunks = [
            replace(gold, id=f"{gold.id}#1", text=first),
            replace(gold, id=f"{gold.id}#2", text=second, title=None),
        ]
        splits[gold.id] = chunks
        plants.append(replace(plant, manner=manner, pieces=tuple(chunk.id for chunk in chunks)))
    corpus = {}
    for passage in sound.corpus.values():
        for chunk in splits.get(passage.id, [passage]):
            corpus[chunk.id] = chunk
    new = [chunk for chunks in splits.values() for chunk in chunks]
    embedded = EMBEDDER.embed([chunk.content for chunk in new], "document")
    vectors = {chunk.id: vector for chunk, vector in zip(new, embedded, strict=True)}
    yield Scene("cut", sound.with_index(corpus.values(), vectors), corpus, plants).verified(40)


def dropped(sound):
    whole = sound.retriever
    faults = {
        "raw scores fused, branches only": replace(whole, fuse=raw_scores, later=()),
        "raw scores fused": replace(whole, fuse=raw_scores),
        "reranker favours short passages": replace(whole, later=(("reranked", by_density),)),
        "two hits for each article": replace(whole, later=(*whole.later, ("diversified", two_per_article))),
    }
    for number, (manner, retriever) in enumerate(faults.items()):
        start = number * len(sound.found_singly) // len(faults)
        attempts = sound.found_singly[start:] + sound.found_singly[:start]
        yield Scene("dropped", retriever, sound.corpus, labelled(attempts, manner)).verified(13)


def filtered(sound):
    """For half of the cases only the index has the wrong value. For the others the corpus has it too."""
    faults = (
        ("scope: wrong collection", in_scope, {"collection": "archive"}),
        ("passed field: another spelling", in_english, {"metadata": {"language": "en-US"}}),
        ("scope: default collection", in_scope, {"collection": "default"}),
        ("passed field: no value", in_english, {"metadata": {}}),
    )
    attempts = apart(sound.found[3::2])[:56]
    index = dict(sound.corpus)
    corpus = dict(sound.corpus)
    plants = []
    for number, (plant, (manner, restrict, wrong)) in enumerate(zip(attempts, cycle(faults))):
        plant = restrict(plant)
        if number % 5 == 0:
            plant = sound.quoted(plant)
        if set(plant.ids).isdisjoint(sound.top(plant)):
            continue
        for passage in plant.passages:
            index[passage.id] = replace(passage, **wrong)
            if number // len(faults) % 2:
                corpus[passage.id] = index[passage.id]
        plants.append(replace(plant, manner=manner))
    yield Scene("filtered", sound.with_index(index.values()), corpus, plants).verified(50)


def _as_follow_up(plant):
    """The query with "it" for the words of the article's title."""
    subject = stems_of(plant.passages[0].title)
    words = []
    for word in plant.query.split():
        if subject.isdisjoint(stems_of(word)):
            words.append(word)
        elif words[-1:] != ["it"]:
            words.append("it")
    return " ".join(words)


def reworded(sound):
    """The query is not rewritten from the conversation: it is the user's last turn, or one that names no subject."""
    plants = []
    for plant in sound.found_singly:
        plants.append(replace(plant, query=sound.last_turns[plant.id], manner="last turn, not rewritten"))
    for plant in sound.found_singly:
        plants.append(replace(plant, query=_as_follow_up(plant), manner="a pronoun for the subject"))
    for cause in ("ranked_low", "unmatched"):
        yield Scene(cause, sound.retriever, sound.corpus, plants).verified(30)


def plant_all(suite, source):
    """Every scene, from the folder that `rag-cases clapnq` wrote and the copy of MTRAG that it read."""
    sound = Sound(suite, source)
    scenes = []
    for fault in (stale, duplicate, cut, dropped, filtered, not_indexed, reworded):
        scenes.extend(fault(sound))
    return scenes


@dataclass(frozen=True)
class Naming:
    """A planted miss, and the plugin's `why` for it, which is None if it saw no miss."""

    cause: str
    plant: Plant
    why: object

    @property
    def named(self):
        if self.why is None:
            return "no miss"
        return str(self.why.cause)

    @property
    def right(self):
        if self.named != self.cause:
            return False
        return self.cause != "dropped" or self.why.stage == self.plant.stage

    def __str__(self):
        planted = f"{self.cause} ({self.plant.manner}), stage {self.plant.stage}"
        return f"{self.plant.to_case()}\n  planted: {planted}\n  named: {self.why}"


def measure(scenes, setup, why):
    """What the plugin names each planted miss."""
    namings = []
    for scene in scenes:
        search = scene.retriever.hits_alone
        if setup == TRACED:
            search = scene.retriever.traced
        report = evaluate(
            [plant.to_case() for plant in scene.plants],
            search,
            corpus=list(scene.corpus.values()),
            k=K,
            why=why,
            pass_=["filters"],
            health={"off": list(CHECKS)},
        )
        outcomes = {case.id: case for case in report.cases}
        for plant in scene.plants:
            assert outcomes[plant.id].error is None, outcomes[plant.id].error
            namings.append(Naming(scene.cause, plant, outcomes[plant.id].why))
    return namings


def can_be_seen(cause, setup):
    """Hits alone cannot show that a branch or stage had the gold."""
    return setup == TRACED or cause != "dropped"
