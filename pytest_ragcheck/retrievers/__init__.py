"""Calling a retriever, and reading what it returns.

The rest of the package asks a `System` (systems.py) for responses. A `LiveSystem` (live.py) looks each request up in
the run's `ResponseCache`, and sends the others in batches to a `Searcher`, in this process or on a Dask worker
(cluster.py). The searcher (searcher.py) is the only caller of the user's function: it takes the arguments from
signature.py, and applies the timeout and the retries. `read_response` (responses.py) turns the reply into hits, or
into an error. A `StoredSystem` (stored.py) answers from a stored run instead.

A new kind of retriever is just an object with `search(query, k)` or `search_batch(queries, k)`, and so gets all of
the above. A URL, a command and an MCP tool are in services/, and `RetrieverSpec.make` (loading.py) makes them, on
workers too. Another library's object needs an adapter.
"""
