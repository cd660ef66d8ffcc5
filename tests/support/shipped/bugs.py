"""The table of bugs. Nothing here imports the packages that it names."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bug:
    """One bug, with its true area and cause. Its retriever is built by the function of the same name in retrievers.py.

    `buggy` and `fixed` are the pins that are installed, without their dependencies, over the development environment.
    Where no release has a fix, the pins are the same and `remedy` says how the package is used correctly.
    """

    name: str
    buggy: tuple[str, ...]
    fixed: tuple[str, ...]
    url: str
    fault: str
    # None for a bug that needs a write. Its function is in indexes.py, and returns a class for the lifecycle checks.
    area: str | None = None
    cause: str | None = None
    remedy: str | None = None
    # Whether its answers alone tell it from every other cause, so that the diagnosis must name it.
    can_be_told: bool = True

    def pins(self, fixed):
        return self.fixed if fixed else self.buggy


BM25 = "llama-index-retrievers-bm25"
FUSION_NEEDS = ("bm25s==0.1.10", "llama-index-vector-stores-faiss==0.7.0")
LANGCHAIN = ("langchain-core==1.9.6", "langchain-community==0.4.2")

_BUGS = (
    Bug(
        name="mem0_distance_as_similarity",
        buggy=("mem0ai==2.0.4",),
        fixed=("mem0ai==2.0.5",),
        url="https://github.com/mem0ai/mem0/pull/5391",
        fault="FAISS's distances are sorted and cut as if they were similarities, so the nearest passages are dropped.",
        area="ranking",
        cause="reversed_order",
    ),
    Bug(
        name="bm25_scores_of_other_rows",
        buggy=(f"{BM25}==0.1.4",),
        fixed=(f"{BM25}==0.1.5",),
        url="https://github.com/run-llama/llama_index/issues/14442",
        fault="The hits are in the right order, but have the scores of the first rows of the corpus.",
        area="ranking",
        cause="wrong_scores",
    ),
    Bug(
        name="bm25_stems_only_queries",
        buggy=(f"{BM25}==0.2.1", *FUSION_NEEDS),
        fixed=(f"{BM25}==0.2.2", *FUSION_NEEDS),
        url="https://github.com/run-llama/llama_index/issues/14960",
        fault="Queries are stemmed and passages are not, and the vector branch of a QueryFusionRetriever hides it.",
        area="indexing",
        cause="tokenizer",
    ),
    Bug(
        name="bm25_filter_only_zeroes_scores",
        buggy=(f"{BM25}==0.8.0",),
        fixed=(f"{BM25}==0.8.0",),
        remedy="filter the hits again",
        url="https://github.com/run-llama/llama_index/pull/22897",
        fault="A filter only sets scores to 0, so other tenants' passages fill a list that has too few matches.",
        area="filtering",
        cause="leak",
    ),
    Bug(
        name="chroma_narrow_search",
        buggy=("chromadb==0.5.23", "chroma-hnswlib==0.7.6"),
        fixed=("chromadb==1.5.9",),
        url="https://github.com/chroma-core/chroma/issues/1737",
        fault="HNSW's search_ef is 10 by default, so a search for 10 hits misses some of the nearest passages.",
        area="indexing",
        cause="approximate_index",
    ),
    Bug(
        name="lancedb_offset_ignored",
        buggy=("lancedb==0.37.1",),
        fixed=("lancedb==0.38.0",),
        url="https://github.com/lancedb/lancedb/issues/3765",
        fault="A hybrid query ignores its offset, so every page repeats the first.",
        area="ranking",
        cause="paging",
    ),
    Bug(
        name="lancedb_reranker_reversed",
        buggy=("lancedb==0.32.0",),
        fixed=("lancedb==0.33.0",),
        url="https://github.com/lancedb/lancedb/issues/3154",
        fault="LinearCombinationReranker subtracts its score from 1, so the worst candidates come first.",
        area="ranking",
        cause="reversed_order",
    ),
    Bug(
        name="lancedb_index_of_no_rows",
        buggy=("lancedb==0.37.1",),
        fixed=("lancedb==0.37.1",),
        remedy="call optimize()",
        url="https://github.com/ggozad/haiku.rag/pull/591",
        fault="A full-text index that was created with the empty table covers no rows, and matches come back unranked.",
        area="indexing",
        cause="dead_index",
        can_be_told=False,
    ),
    Bug(
        name="langchain_limit_ignored",
        buggy=LANGCHAIN,
        fixed=LANGCHAIN,
        remedy="pass k=",
        url="https://github.com/langchain-ai/langchain/issues/15511",
        fault="A retriever accepts limit= and ignores it, so every query gets 4 hits.",
        area="ranking",
        cause="limit",
    ),
)
BUGS = {bug.name: bug for bug in _BUGS}

_NEED_A_WRITE = (
    Bug(
        name="lancedb_index_never_optimized",
        buggy=("lancedb==0.37.1",),
        fixed=("lancedb==0.37.1",),
        remedy="call optimize()",
        url="https://github.com/ggozad/haiku.rag/pull/591",
        fault="The full-text index is created with the empty table, and nothing optimizes it.",
    ),
    Bug(
        name="langchain_keeps_removed_chunk",
        buggy=("langchain-core==0.3.24",),
        fixed=("langchain-core==0.3.25",),
        url="https://github.com/langchain-ai/langchain/issues/28447",
        fault="An incremental index() keeps a removed chunk if its document has no new one.",
    ),
    Bug(
        name="mem0_shifts_vectors",
        buggy=("mem0ai==1.0.8",),
        fixed=("mem0ai==1.0.9",),
        url="https://github.com/mem0ai/mem0/issues/3246",
        fault="A delete leaves the vector in FAISS, so each later row gets its neighbour's.",
    ),
    Bug(
        name="langchain_lancedb_replaces_table",
        buggy=LANGCHAIN[::-1],
        fixed=LANGCHAIN[::-1],
        remedy='pass mode="append"',
        url="https://pypi.org/project/langchain-community/0.4.2/",
        fault="Each add_texts replaces the whole table.",
    ),
    Bug(
        name="bm25_forgets_skip_stemming",
        buggy=(f"{BM25}==0.8.0",),
        fixed=(f"{BM25}==0.8.0",),
        remedy="set it again",
        url="https://github.com/run-llama/llama_index/pull/22978",
        fault="persist() forgets skip_stemming, so after a reload queries are stemmed and passages are not.",
    ),
)
WRITE_BUGS = {bug.name: bug for bug in _NEED_A_WRITE}
