"""The ways in which each cause is planted."""

import html
import re
import textwrap
import zlib
from dataclasses import replace
from itertools import cycle

from planted.hybrid import (
    EMBEDDER,
    by_density,
    newest_only,
    raw_scores,
    stems_of,
    two_per_article,
)
from planted.scenes import Scene, Sound, body_of, in_english, in_scope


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
