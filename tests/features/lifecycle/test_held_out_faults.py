"""Shows by direct calls that each held-out fault is real, and that the sound applications are right."""

import inspect
import random
import re

import pytest

from pytest_ragcheck import Passage

from applications.held_out import APPLICATIONS

pytestmark = [pytest.mark.matrix, pytest.mark.model]

TOPICS = re.findall(r"\w+", "volcano violin penguin cheese submarine tulip chess glacier bicycle pyramid coffee comet")
PARAGRAPH = (
    "The {0} is the subject here. People who study the {0} say that no {0} is quite like another, and that a {0} "
    "rewards a second look. A good book on the {0} begins with where the {0} comes from, and goes on to what the {0} "
    "is made of. Children ask about the {0} more often than adults do, though few of them have seen a {0} up close. "
    "There is still much to learn about the {0}."
)


def doc(key, topics, collection="red"):
    return Passage(key, "\n\n".join(map(PARAGRAPH.format, topics.split())), collection=collection)


A, B = doc("a", "volcano violin penguin"), doc("b", "cheese submarine tulip", "blue")
OTHER = "chess glacier bicycle"
# A step is documents to upsert, ids to delete, or a reopen. Each fault shows at its last step, and no sooner.
SEQUENCES = {
    "handbook": [[doc("a", "volcano violin penguin comet"), B], [A]],
    "faq": [[A, B], [doc("a", OTHER)]],
    "drive_sync": [[A, B], {"a"}, [A]],
    "papers": [[A, B], {"a"}, [doc("c", OTHER)]],
    "notebook": [[A, B], {"a"}, "reopen"],
    "mail_archive": [[A, B], {"b"}, [doc("c", OTHER)]],
    "site_search": [[A, B], {"a"}],
    "workspaces": [[A, B], [doc("a", "volcano violin penguin", "blue")]],
    "contracts": [[A, doc("b", "cheese submarine penguin")], {"a"}],
    "support_desk": [[A, B], [doc("a", OTHER)]],
    "newsroom": [[A, B], [doc("a", OTHER), B]],
    "assistant": [[A, B], "reopen", {"a"}],
}
FAULTY = [each for each in APPLICATIONS if each.fault]
SOUND = [each for each in APPLICATIONS if not each.fault]


def read(hit):
    """The document of a hit, and its text if it has any."""
    if isinstance(hit, tuple):
        return hit[0], ""
    if isinstance(hit, dict):
        return hit["doc"], hit["text"]
    if hasattr(hit, "payload"):
        return hit.payload["doc_id"], hit.payload["text"]
    if hasattr(hit, "meta"):
        return hit.meta["file_path"], hit.content
    if hasattr(hit, "node"):
        return hit.metadata["file_name"], hit.text
    return hit.metadata["source"], hit.page_content


def errors(application, index, model):
    """How the answers differ from what a dict of the current documents implies."""
    scoped = "scope" in inspect.signature(index.search).parameters
    for options in [{}, {"scope": ["red"]}, {"scope": ["blue"]}] if scoped else [{}]:
        live = {key: each.text for key, each in model.items() if not options or each.collection in options["scope"]}
        for topic in TOPICS:
            reply = index.search(topic, 10, **options)
            hits = [read(hit) for hit in (reply["hits"] if isinstance(reply, dict) else reply)]
            wanted = {key for key, text in live.items() if topic in text}
            for key, text in hits:
                if key not in live or text not in live[key]:
                    yield f"{topic} {options}: {key} is stale"
                elif application.engine in ("fts5", "tantivy") and key not in wanted:
                    yield f"{topic} {options}: {key} lacks the word"
            for key in wanted - {key for key, text in hits if not text or topic in text}:
                yield f"{topic} {options}: {key} is missing"


def play(application, folder, steps):
    """The errors after each step."""
    index, model, found = application.load()(folder), {}, []
    for step in steps:
        if isinstance(step, list):
            index.upsert(step)
            model |= {each.id: each for each in step}
        elif isinstance(step, set):
            index.delete(sorted(step))
            model = {key: each for key, each in model.items() if key not in step}
        elif hasattr(index, "reopen"):
            index.reopen()
        if hasattr(index, "settle"):
            index.settle()
        found.append(list(errors(application, index, model)))
    return found


def random_steps(seed, count=25):
    rng = random.Random(seed)
    texts = [" ".join(rng.sample(TOPICS, rng.randint(3, 6))) for _ in range(5)]
    for _ in range(count):
        keys = rng.sample(["a", "a1", "o'b", "docs/c d.md"], rng.randint(0, 3))
        documents = [doc(key, rng.choice(texts), rng.choice(["red", "blue", None])) for key in keys]
        yield rng.choice([documents, documents, documents, set(keys), "reopen"])


@pytest.mark.parametrize("application", FAULTY, ids=lambda each: each.name)
def test_a_fault_shows_at_the_end_of_its_sequence(application, tmp_path):
    *before, last = play(application, tmp_path, SEQUENCES[application.name])
    assert not any(before)
    assert last


@pytest.mark.parametrize("application", SOUND, ids=lambda each: each.name)
def test_a_sound_application_is_right_after_every_step(application, tmp_path_factory):
    for steps in [*SEQUENCES.values(), *map(random_steps, range(3))]:
        assert not any(play(application, tmp_path_factory.mktemp("index"), steps))
