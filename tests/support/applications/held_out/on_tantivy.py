"""Applications that index whole documents with tantivy, and return ids and scores alone."""

import tantivy

from .common import words


class OnTantivy:
    def __init__(self, folder):
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("id", stored=True, tokenizer_name="raw")
        builder.add_text_field("collection", tokenizer_name="raw")
        builder.add_text_field("body", tokenizer_name="en_stem")
        self.folder, self.schema = folder, builder.build()
        self.open()

    def open(self):
        self.index = tantivy.Index(self.schema, str(self.folder))
        self.index.config_reader("manual")

    def commit(self, changes):
        """Applies a map from id to document, where None deletes."""
        writer = self.index.writer(15_000_000, 1)
        for key, each in changes.items():
            writer.delete_documents_by_term("id", key)
            if each is not None:
                writer.add_document(tantivy.Document(id=key, collection=each.collection or "", body=each.content))
        writer.commit()
        writer.wait_merging_threads()
        self.index.reload()

    def search(self, query, k, scope=None):
        if not words(query):
            return []
        parsed = self.index.parse_query(" ".join(words(query)), ["body"])
        if scope is not None:
            within = tantivy.Query.term_set_query(self.schema, "collection", list(scope))
            parsed = tantivy.Query.boolean_query([(tantivy.Occur.Must, parsed), (tantivy.Occur.Must, within)])
        searcher = self.index.searcher()
        return [(searcher.doc(address)["id"][0], score) for score, address in searcher.search(parsed, k).hits]


class Catalogue(OnTantivy):
    """Queues its writes, which become visible when enough have gathered, or when it settles or closes."""

    def __init__(self, folder):
        super().__init__(folder)
        self.pending = {}

    def upsert(self, documents):
        self.queue({each.id: each for each in documents})

    def delete(self, ids):
        self.queue(dict.fromkeys(ids))

    def queue(self, changes):
        self.pending |= changes
        if len(self.pending) >= 16:
            self.settle()

    def settle(self):
        if self.pending:
            self.commit(self.pending)
            self.pending = {}

    def reopen(self):
        self.settle()
        self.open()


class SiteSearch(OnTantivy):
    def __init__(self, folder):
        super().__init__(folder)
        self.answers = {}

    def upsert(self, documents):
        self.commit({each.id: each for each in documents})
        self.answers.clear()

    def delete(self, ids):
        self.commit(dict.fromkeys(ids))

    def search(self, query, k):
        if (query, k) not in self.answers:
            self.answers[query, k] = super().search(query, k)
        return list(self.answers[query, k])
