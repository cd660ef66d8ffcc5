"""An application on LlamaIndex's own vector store."""

from llama_index.core import MockEmbedding, QueryBundle, StorageContext, VectorStoreIndex, load_index_from_storage
from llama_index.core.schema import TextNode

from .common import DIMENSIONS, Replacing, embed, windows

# Nodes and queries come with their vectors. This only keeps LlamaIndex from looking for its default model.
UNUSED = MockEmbedding(DIMENSIONS)


class Assistant(Replacing):
    def __init__(self, folder):
        self.folder = str(folder)
        self.use(VectorStoreIndex([], embed_model=UNUSED))

    def use(self, index):
        self.index, self.nodes = index, {}

    def reopen(self):
        self.index.storage_context.persist(self.folder)
        self.use(load_index_from_storage(StorageContext.from_defaults(persist_dir=self.folder), embed_model=UNUSED))

    def add(self, documents):
        for each in documents:
            texts = windows(each.text)
            nodes = [
                TextNode(text=text, embedding=vector, metadata={"file_name": each.id})
                for text, vector in zip(texts, embed(texts), strict=True)
            ]
            self.index.insert_nodes(nodes)
            self.nodes[each.id] = [node.node_id for node in nodes]

    def delete(self, ids):
        if nodes := [node for key in ids for node in self.nodes.pop(key, ())]:
            self.index.delete_nodes(nodes, delete_from_docstore=True)

    def search(self, query, k):
        return self.index.as_retriever(similarity_top_k=k).retrieve(QueryBundle(query, embedding=embed([query])[0]))
