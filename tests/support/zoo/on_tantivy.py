"""BM25 on tantivy."""

from functools import cache

from pytest_ragcheck.features.health.findings import Cause

from . import ingests
from .common import as_mappings, ids_of, passage_of, with_scoped_cases, words_of
from .registry import ZOO
from .specimen import Built

STEMMED = ("lowercase", "ascii", "stop", "stem")
UNSTEMMED = ("lowercase", "ascii", "stop")
PLAIN = ("lowercase",)
CASED = ()


@cache
def _analyzer(steps):
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    filters = {
        "lowercase": Filter.lowercase(),
        "ascii": Filter.ascii_fold(),
        "stop": Filter.stopword("english"),
        "stem": Filter.stemmer("english"),
    }
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    for step in steps:
        builder = builder.filter(filters[step])
    return builder.build()


class TantivyStore:
    """An index in memory. The `body` of each row is its passage's text under the title."""

    def __init__(self, passages, steps):
        import tantivy

        builder = tantivy.SchemaBuilder()
        builder.add_unsigned_field("row", fast=True)
        builder.add_text_field("collection", tokenizer_name="raw")
        builder.add_text_field("title", tokenizer_name="words")
        builder.add_text_field("body", tokenizer_name="words")
        self.passages = passages
        self.steps = steps
        self.schema = builder.build()
        self.index = tantivy.Index(self.schema)
        self.index.register_tokenizer("words", _analyzer(steps))
        # One thread writes one segment, so that ties fall the same way each time.
        writer = self.index.writer(num_threads=1)
        for row, passage in enumerate(passages):
            document = tantivy.Document(collection=passage.collection, title=passage.title, body=passage.content)
            document.add_unsigned("row", row)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        self.index.reload()
        self.searcher = self.index.searcher()

    def any_word(self, query, field="body", steps=None):
        """A query for any of the words, analyzed as the index is unless other steps are given."""
        from tantivy import Occur, Query

        if steps is None:
            steps = self.steps
        clauses = []
        for term in dict.fromkeys(_analyzer(steps).analyze(query)):
            clauses.append((Occur.Should, Query.term_query(self.schema, field, term, index_option="freq")))
        return Query.boolean_query(clauses)

    def top(self, parsed, k, scope=None, offset=0):
        """The (id, score) pairs that a tantivy query finds."""
        from tantivy import Occur, Query

        if scope is not None:
            allowed = Query.const_score_query(Query.term_set_query(self.schema, "collection", list(scope)), 0.0)
            parsed = Query.boolean_query([(Occur.Must, parsed), (Occur.Must, allowed)])
        hits = self.searcher.search(parsed, k, count=False, offset=offset).hits
        rows = self.searcher.fast_field_values("row", [address for _, address in hits])
        return [(self.passages[row].id, score) for row, (score, _) in zip(rows, hits, strict=True)]

    def search(self, query, k, *, scope=None):
        return self.top(self.any_word(query), k, scope)


@cache
def store_of(data, ingest, steps):
    return TantivyStore(ingest(data), steps)


def stemmed_store(data):
    return store_of(data, ingests.whole, STEMMED)


def _search_over(store):
    def search(query, k):
        return store.search(query, k)

    return search


@ZOO.sound("tantivy")
def tantivy_stemmed(data):
    """BM25 with stemming and stop words, that returns (id, score) pairs."""
    return _search_over(stemmed_store(data))


@ZOO.sound("tantivy")
def tantivy_plain(data):
    """BM25 on words in lower case, with no stemming or stop words, that returns ids alone."""
    store = store_of(data, ingests.whole, PLAIN)

    def search(query, k):
        return ids_of(store.search(query, k))

    return search


@ZOO.sound("tantivy")
def tantivy_scoped(data):
    """BM25 within the scope, with hits as mappings that hold their text and collection."""
    store = stemmed_store(data)

    def search(query, k, *, scope=None):
        return as_mappings(data, store.search(query, k, scope=scope))

    return with_scoped_cases(data, search)


@ZOO.sound("tantivy")
def tantivy_title_boost(data):
    """A match in the title adds half of its own BM25 score to the body's."""
    from tantivy import Occur, Query

    store = stemmed_store(data)

    def search(query, k):
        title = Query.boost_query(store.any_word(query, "title"), 0.5)
        return store.top(Query.boolean_query([(Occur.Should, store.any_word(query)), (Occur.Should, title)]), k)

    return search


@ZOO.sound("tantivy")
def tantivy_one_per_title(data):
    """Only the best hit of each title is kept, and more are fetched until there are k."""
    store = stemmed_store(data)

    def search(query, k):
        depth = 4 * k
        while True:
            pairs = store.search(query, depth)
            best = {}
            for pair in pairs:
                best.setdefault(passage_of(data, pair[0]).title, pair)
            if len(best) >= k or len(pairs) < depth:
                return list(best.values())[:k]
            depth *= 4

    return search


@ZOO.fault("tantivy", Cause.ALL_WORDS, tantivy_stemmed)
def tantivy_conjunction(data):
    """The parser is set to `conjunction_by_default`, so a hit must hold every word."""
    store = stemmed_store(data)

    def search(query, k):
        text = " ".join(words_of(query)).lower()
        parsed, _ = store.index.parse_query_lenient(text, ["body"], conjunction_by_default=True)
        return store.top(parsed, k)

    return search


@ZOO.fault("tantivy", Cause.TOKENIZER, tantivy_stemmed)
def tantivy_queries_unstemmed(data):
    """The index is stemmed, and the terms of a query are not."""
    store = stemmed_store(data)

    def search(query, k):
        return store.top(store.any_word(query, steps=UNSTEMMED), k)

    return search


@ZOO.fault("tantivy", Cause.TOKENIZER, tantivy_plain)
def tantivy_case_matters(data):
    """The analyzer has no lowercase filter."""
    return _search_over(store_of(data, ingests.whole, CASED))


@ZOO.fault("tantivy", Cause.WEAK_SCORING, tantivy_plain)
def tantivy_constant_scores(data):
    """Each word is matched as a filter, so a common word counts for as much as a rare one."""
    from tantivy import Occur, Query

    store = store_of(data, ingests.whole, PLAIN)

    def search(query, k):
        clauses = []
        for term in dict.fromkeys(_analyzer(PLAIN).analyze(query)):
            match = Query.term_query(store.schema, "body", term, index_option="basic")
            clauses.append((Occur.Should, Query.const_score_query(match, 1.0)))
        return store.top(Query.boolean_query(clauses), k)

    return search


@ZOO.fault("tantivy", Cause.WEAK_SCORING, tantivy_stemmed)
def tantivy_fuzzy_terms(data):
    """Every term is made fuzzy to forgive typing errors, and tantivy does not score fuzzy terms by BM25."""
    from tantivy import Occur, Query

    store = stemmed_store(data)

    def search(query, k):
        clauses = []
        for term in dict.fromkeys(_analyzer(STEMMED).analyze(query)):
            clauses.append((Occur.Should, Query.fuzzy_term_query(store.schema, "body", term, distance=1)))
        return store.top(Query.boolean_query(clauses), k)

    return search


@ZOO.fault("tantivy", Cause.PARTIAL_TEXT, tantivy_stemmed)
def tantivy_titles_only(data):
    """The query is run against the title field alone."""
    store = stemmed_store(data)

    def search(query, k):
        return store.top(store.any_word(query, "title"), k)

    return search


@ZOO.fault("tantivy", Cause.LIMIT, tantivy_stemmed)
def tantivy_first_page_skipped(data):
    """Pages are counted from one, and the offset is the page times k."""
    store = stemmed_store(data)
    page = 1

    def search(query, k):
        return store.top(store.any_word(query), k, offset=page * k)

    return search


@ZOO.fault("tantivy", Cause.DUPLICATES, tantivy_stemmed)
def tantivy_ingested_twice(data):
    """The ingest ran twice without deleting by id, so each id has two rows."""
    return _search_over(store_of(data, ingests.twice, STEMMED))


@ZOO.fault("tantivy", Cause.MISSING_ROWS, tantivy_stemmed)
def tantivy_batches_lost(data):
    """One batch in twenty was never committed."""
    return _search_over(store_of(data, ingests.less_whole_batches, STEMMED))


@ZOO.fault("tantivy", Cause.DAMAGED_TEXT, tantivy_stemmed)
def tantivy_spaces_dropped(data):
    """An extractor dropped the spaces of three documents in ten, in the corpus as in the index."""
    store = store_of(data, ingests.spaces_dropped, STEMMED)
    return Built(_search_over(store), store.passages)


@ZOO.fault("tantivy", Cause.DELETED_ROWS, tantivy_stemmed)
def tantivy_searcher_before_deletes(data):
    """The searcher was opened before a tenth of the passages were deleted, and still sees them."""
    return Built(_search_over(stemmed_store(data)), ingests.after_deletions(data))
