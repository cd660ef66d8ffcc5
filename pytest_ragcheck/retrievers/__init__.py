"""Calling a retriever, and reading what it returns.

The rest of the package asks a `System` (systems.py) for responses. A `LiveSystem` (live.py) looks each request up in
the run's `ResponseCache`, and sends the others in batches to a `Searcher`, in this process or on a Dask worker
(cluster.py). The searcher (searcher.py) is the only caller of the user's function: it takes the arguments from
signature.py, and applies the timeout and the retries. `read_response` (responses.py) turns the reply into hits, or
into an error. A `StoredSystem` (stored.py) answers from a TREC run instead.

A new kind of retriever is just an object with `search(query, k)` or `search_batch(queries, k)`, and so gets all of
the above. If a setting names it, as it would a URL, a command or an MCP tool, give it a module here and make it in
`RetrieverSpec.make` (loading.py), which workers call too. If it is another library's object, write an adapter.
"""
