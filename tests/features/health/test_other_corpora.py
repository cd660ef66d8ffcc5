"""Sound retrievers fail no health check on near-identical titles, on source code, or with a boost for recency."""

import sqlite3
import zlib
from functools import cache
from itertools import product
from pathlib import Path

import _pytest
import pluggy
import pytest

from pytest_ragcheck import evaluate

from zoo.common import best_first, words_of
from zoo.hybrids import min_max, rrf
from zoo.on_faiss import exact_search
from zoo.on_tantivy import stemmed_store
from zoo.specimen import embed_passages, embed_query, load

pytestmark = pytest.mark.slow

SEEDS = range(3)
DEPTH = 100
CHUNK_LINES = 30


def assert_passes(search, corpus, seed, cases=None):
    report = evaluate(cases, search, corpus=corpus, health={"seed": seed})
    assert [check.message for check in report.checks if check.status == "failed"] == []


def bm25_search(corpus):
    """FTS5's BM25 for any word of the query."""
    db = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=0)
    db.execute("CREATE VIRTUAL TABLE fts USING fts5(id UNINDEXED, text, tokenize='porter unicode61')")
    db.executemany("INSERT INTO fts VALUES (:id, :text)", corpus)

    def search(query, k):
        expression = " OR ".join(f'"{word}"' for word in dict.fromkeys(words_of(query.lower())))
        if not expression:
            return []
        statement = "SELECT id, -bm25(fts) AS score FROM fts WHERE fts MATCH ? ORDER BY score DESC, rowid LIMIT ?"
        return db.execute(statement, (expression, k)).fetchall()

    return search


def vector_search(corpus):
    """Exact cosine search with the default model."""
    vectors = embed_passages([passage["text"] for passage in corpus])

    def search(query, k):
        scores = vectors @ embed_query(query)
        return [(corpus[row]["id"], float(scores[row])) for row in (-scores).argsort(kind="stable")[:k]]

    return search


def hybrid_search(fuse, vector, lexical):
    def search(query, k):
        depth = max(k, DEPTH)
        return fuse(vector(query, depth), lexical(query, depth))[:k]

    return search


def with_recency(fuse):
    """The fusion, with each score raised by up to 10%. A hash of the id stands in for a passage's date."""

    def boosted(vector, lexical):
        pairs = []
        for passage_id, score in fuse(vector, lexical):
            recency = zlib.crc32(passage_id.encode()) % 1000 / 999
            pairs.append((passage_id, score * (1 + 0.1 * recency)))
        return best_first(pairs)

    return boosted


@cache
def catalogue():
    """1,152 short titles, each a word away from many others."""
    brands = ["Aldermoor", "Brisko", "Calder & Finch", "Dunmere", "Eskavel", "Fjellby"]
    products = [
        "Women's Rain Jacket",
        "Men's Rain Jacket",
        "Merino Base Layer",
        "Kids' Fleece Hoodie",
        "Quick-Dry Hiking Shorts",
        "Insulated Ski Gloves",
        "Cotton Crew T-Shirt",
        "Padded Cycling Shorts",
    ]
    colours = ["white", "charcoal", "olive", "sky blue", "dark blue", "orange"]
    sizes = ["S", "M", "L", "XL"]
    corpus = []
    for row, (brand, name, colour, size) in enumerate(product(brands, products, colours, sizes)):
        corpus.append({"id": f"item-{row}", "text": f"{brand} {name}, {colour}, size {size}"})
    return corpus


def python_chunks():
    corpus = []
    for package in (_pytest, pluggy):
        folder = Path(package.__file__).parent
        for path in sorted(folder.rglob("*.py")):
            name = path.relative_to(folder.parent).as_posix()
            lines = path.read_text(encoding="utf-8").splitlines()
            for start in range(0, len(lines), CHUNK_LINES):
                text = "\n".join(lines[start : start + CHUNK_LINES])
                if text.strip():
                    corpus.append({"id": f"{name}:{start + 1}", "text": text})
    return corpus


def java_classes():
    """Classes whose names are as long as words that have run together."""
    subjects = ["CustomerAccount", "PurchaseOrder", "WarehouseInventory", "PaymentTransaction", "ShippingManifest"]
    actions = ["Reconciliation", "Validation", "Synchronization", "Notification", "Authorization", "Serialization"]
    roles = ["StrategyFactoryBean", "RequestHandlerAdapter", "EventListenerRegistry", "ContextConfigurationProvider"]
    corpus = []
    for subject, action, role in product(subjects, actions, roles):
        name = f"{subject}{action}{role}"
        text = f"""\
public final class Default{name} extends Abstract{action}{role} {{
    private final {subject}PersistenceRepository repository;

    @Override
    public {subject}{action}Result perform{subject}{action}({subject}{action}Request request)
            throws {subject}{action}FailedException {{
        {name}Settings settings = repository.findActive{action}SettingsByTenantIdentifier(request.getTenantId());
        return new {subject}{action}ResultBuilder().with{role}(this).withSettings(settings).build();
    }}
}}"""
        corpus.append({"id": f"Default{name}.java", "text": text})
    return corpus


@pytest.fixture(scope="module")
def data(public_data, tmp_path_factory):
    return load("scifact", public_data, tmp_path_factory.mktemp("scifact"), postgres=None)


@pytest.mark.parametrize("seed", range(40))
def test_bm25_passes_on_a_catalogue(seed):
    assert_passes(bm25_search(catalogue()), catalogue(), seed)


@pytest.mark.model
@pytest.mark.parametrize("seed", SEEDS)
def test_vector_search_passes_on_a_catalogue(seed):
    assert_passes(vector_search(catalogue()), catalogue(), seed)


@pytest.mark.model
@pytest.mark.parametrize("seed", SEEDS)
def test_a_hybrid_passes_on_a_catalogue(seed):
    search = hybrid_search(rrf, vector_search(catalogue()), bm25_search(catalogue()))
    assert_passes(search, catalogue(), seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_bm25_passes_on_source_code(seed):
    corpus = python_chunks() + java_classes()
    assert_passes(bm25_search(corpus), corpus, seed)


@pytest.mark.model
@pytest.mark.parametrize("with_cases", [True, False], ids=["cases", "no_cases"])
@pytest.mark.parametrize("fuse", [rrf, min_max])
def test_a_hybrid_with_a_recency_boost_passes(data, fuse, with_cases):
    search = hybrid_search(with_recency(fuse), exact_search(data), stemmed_store(data).search)
    cases = None
    if with_cases:
        cases = data.cases
    assert_passes(search, data.passages, seed=0, cases=cases)
