"""Replies that the stores' clients make, from a mock on 127.0.0.1 or by their parsers, and what is read from them.

This runs as a program, with the clients on its path: it takes each store's map as JSON, and prints the readings.
Each store's function takes rows, and whether the reply is to be partial. It returns None if it cannot say so.
"""

import json
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

from pytest_ragcheck.core.errors import InputError
from pytest_ragcheck.retrievers.loading import corpus_of
from pytest_ragcheck.retrievers.responses import read_response

ROWS = [
    {"slug": "a" * 24, "words": "A laptop can be returned within 30 days.", "file": "returns.md"},
    {"slug": "b" * 24, "words": "A refund takes five working days.", "file": "refunds.md"},
]
SCORES = [0.75, 0.5]
DISTANCES = [0.25, 0.5]


class Mock(BaseHTTPRequestHandler):
    body = None

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        data = json.dumps(self.body).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass


SERVER = HTTPServer(("127.0.0.1", 0), Mock)
URL = f"http://127.0.0.1:{SERVER.server_port}"


def scored(rows, numbers=SCORES):
    return zip(rows, numbers, strict=False)


def pinecone(rows, partial):
    from pinecone import Pinecone

    matches = [{"id": row["slug"], "score": score, "values": [], "metadata": row} for row, score in scored(rows)]
    Mock.body = {"matches": matches, "namespace": "", "usage": {"readUnits": 1}}
    index = Pinecone(api_key="dummy", host=URL).Index(host=URL)
    return None if partial else index.query(vector=[1.0], top_k=2, include_metadata=True)


def weaviate(rows, partial):
    from weaviate.collections.classes.internal import _QueryOptions
    from weaviate.collections.queries.base_executor import _BaseExecutor
    from weaviate.proto.v1 import search_get_pb2
    from weaviate.util import _ServerVersion

    reply = search_get_pb2.SearchReply()
    for row, distance in scored(rows, DISTANCES):
        found = reply.results.add()
        found.properties.target_collection = "Chunks"
        for name, value in row.items():
            found.properties.non_ref_props.fields[name].text_value = value
        found.metadata.id_as_bytes = uuid.uuid5(uuid.NAMESPACE_URL, row["slug"]).bytes
        found.metadata.distance, found.metadata.distance_present = distance, True
    connection = SimpleNamespace(_weaviate_version=_ServerVersion(1, 30, 0))
    parser = _BaseExecutor(connection, "Chunks", None, None, None, None, False)
    return None if partial else parser._result_to_query_return(reply, _QueryOptions(True, True, False, False, False))


def milvus(rows, partial):
    from pymilvus import DataType
    from pymilvus.client.search_result import SearchResult
    from pymilvus.grpc_gen import schema_pb2

    data = schema_pb2.SearchResultData(num_queries=1, top_k=2, topks=[len(rows)], scores=SCORES[: len(rows)])
    data.primary_field_name = "slug"
    data.ids.str_id.data.extend(row["slug"] for row in rows)
    for name in ("words", "file"):
        data.output_fields.append(name)
        column = data.fields_data.add(field_name=name, type=DataType.VARCHAR)
        column.scalars.string_data.data.extend(row[name] for row in rows)
    return None if partial else SearchResult(data)


def typesense(rows, partial):
    from typesense import Client

    hits = [
        {"document": {"id": row["slug"], **row}, "highlights": [], "text_match": int(score * 100)}
        for row, score in scored(rows)
    ]
    Mock.body = {"facet_counts": [], "found": len(rows), "hits": hits, "out_of": 9, "page": 1, "search_time_ms": 1}
    Mock.body |= {"request_params": {"collection_name": "chunks", "q": "laptop"}, "search_cutoff": partial}
    node = {"host": "127.0.0.1", "port": SERVER.server_port, "protocol": "http"}
    documents = Client({"api_key": "dummy", "nodes": [node]}).collections["chunks"].documents
    return documents.search({"q": "laptop", "query_by": "words"})


def vespa(rows, partial):
    from vespa.application import Vespa

    coverage = {"coverage": 100, "documents": 9, "full": True, "nodes": 1, "results": 1, "resultsFull": 1}
    if partial:
        coverage |= {"coverage": 99, "full": False, "degraded": {"match-phase": False, "timeout": True}}
    root = {"id": "toplevel", "relevance": 1.0, "fields": {"totalCount": len(rows)}, "coverage": coverage}
    for row, score in scored(rows):
        id = f"id:shop:chunk::{row['slug']}"
        hit = {"id": id, "relevance": score, "source": "shop_content", "fields": {"documentid": id, **row}}
        root.setdefault("children", []).append(hit)
    Mock.body = {"root": root}
    return Vespa(url="http://127.0.0.1", port=SERVER.server_port).query(yql="select * from chunk where true")


def solr(rows, partial):
    from pysolr import Solr

    # Solr's default schema keeps each text in a list.
    docs = [{"id": row["slug"], "words": [row["words"]], "file": [row["file"]], "score": n} for row, n in scored(rows)]
    header = {"status": 0, "QTime": 1, "params": {"q": "laptop"}} | ({"partialResults": True} if partial else {})
    Mock.body = {"responseHeader": header, "response": {"numFound": 1203, "start": 0, "docs": docs}}
    return Solr(URL).search("laptop", fl="*,score")


def redis(rows, partial):
    from redis.commands.search.result import Result

    results = [{"id": f"chunk:{row['slug']}", "score": n, "extra_attributes": row} for row, n in scored(rows)]
    reply = {"total_results": len(rows), "results": results, "warning": ["Timeout limit was reached"] * partial}
    return Result.from_resp3(reply, with_scores=True)


def redisvl(rows, partial):
    from redis.commands.search.result import Result
    from redisvl.index.index import process_results
    from redisvl.query import VectorQuery
    from redisvl.schema import IndexSchema

    reply = [len(rows)]
    for row, distance in scored(rows, DISTANCES):
        reply += [f"chunk:{row['slug']}", ["vector_distance", str(distance), *sum(row.items(), ())]]
    if partial:
        reply += ["chunk:expired", None]
    query = VectorQuery([1.0], "vector", return_fields=list(ROWS[0]))
    return process_results(Result(reply, True), query, IndexSchema.from_dict({"index": {"name": "chunks"}}))


def mongodb(rows, partial):
    import bson
    from pymongo import MongoClient
    from pymongo.command_cursor import CommandCursor

    found = [{"_id": bson.ObjectId(row["slug"]), **row, "score": score} for row, score in scored(rows)]
    batch = bson.decode(bson.encode({"id": 0, "firstBatch": found}))
    chunks = MongoClient("127.0.0.1", SERVER.server_port, connect=False).shop.chunks
    return None if partial else CommandCursor(chunks, batch, None)


def azure(rows, partial):
    from azure.core.credentials import AzureKeyCredential
    from azure.search.documents import SearchClient

    Mock.body = {"value": [{"@search.score": 1.0, **row} for row in rows]}
    if partial:
        Mock.body["@search.semanticPartialResponseReason"] = "capacityOverloaded"
    else:
        for hit, score in scored(Mock.body["value"]):
            hit["@search.rerankerScore"] = score
    return SearchClient(URL, "chunks", AzureKeyCredential("dummy")).search("laptop", query_type="semantic")


def bedrock(rows, partial):
    import botocore.session

    results = [
        {"content": {"text": row["words"]}, "location": {"type": "S3", "s3Location": {"uri": row["file"]}}, "score": n}
        for row, n in scored(rows)
    ]
    Mock.body = {"retrievalResults": results, "guardrailAction": "INTERVENED" if partial else "NONE"}
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
    client = botocore.session.Session().create_client("bedrock-agent-runtime", "us-east-1", endpoint_url=URL, **keys)
    return client.retrieve(knowledgeBaseId="ABCDEFGHIJ", retrievalQuery={"text": "laptop"})


def openai(rows, partial):
    from openai import OpenAI

    data = [
        {"file_id": "file-1", "filename": row["file"], "score": n, "content": [{"type": "text", "text": row["words"]}]}
        for row, n in scored(rows)
    ]
    Mock.body = {"object": "vector_store.search_results.page", "data": data, "has_more": False, "next_page": None}
    return None if partial else OpenAI(api_key="dummy", base_url=URL).vector_stores.search("vs_1", query="laptop")


def mcp(rows, partial):
    from mcp.types import CallToolResult

    if partial:
        return CallToolResult.model_validate({"content": [{"type": "text", "text": "no index"}], "isError": True})
    content = [{"type": "text", "text": json.dumps(row)} for row in rows]
    return CallToolResult.model_validate({"content": content, "structuredContent": {"result": rows}})


STORES = {
    "Pinecone": pinecone,
    "Weaviate": weaviate,
    "Milvus": milvus,
    "Typesense": typesense,
    "Vespa": vespa,
    "Solr": solr,
    "Redis": redis,
    "RedisVL": redisvl,
    "MongoDB": mongodb,
    "Azure AI Search": azure,
    "Bedrock": bedrock,
    "OpenAI vector stores": openai,
    "An MCP tool": mcp,
}


def reading(reply, paths):
    if reply is None:
        return None
    response = read_response(reply, 2, paths)
    return response.error or [[hit.id, hit.text, hit.doc, hit.collection, hit.score] for hit in response.hits]


def readings(store, paths):
    without_error = {ours: path for ours, path in paths.items() if ours != "error"}
    found = {
        "whole": reading(store(ROWS, False), paths),
        "empty": reading(store([], False), paths),
        "partial": reading(store(ROWS, True), paths),
        "partial, with no error in the map": reading(store(ROWS, True), without_error),
        "no map": reading(store(ROWS, False), {}),
        "mistyped": reading(store(ROWS, False), paths | {"doc": "flie"}),
    }
    if isinstance(found["no map"], str) and "--rag-hit" in found["no map"]:
        flags = found["no map"].rpartition("or give ")[2].replace("'", "").split()[1::2]
        found["as proposed"] = reading(store(ROWS, False), dict(flag.split("=") for flag in flags))
    return found


def refusal(function):
    try:
        return len(corpus_of(function, {"text": "words"}))
    except InputError as error:
        return str(error)


def others():
    import meilisearch
    import pandas as pd

    index = meilisearch.Client(URL, "dummy").index("chunks")
    records = [{"id": row["slug"], **row} for row in ROWS]
    series = pd.Series([3, 1], index=["a", "b"])
    found = {
        "a Series": reading(series, {}),
        "its items": reading(series.items(), {}),
        "a DataFrame": reading(pd.DataFrame({"id": ["a"], "score": [0.5]}), {}),
        "Vespa's hits": reading(vespa(ROWS, False).hits, {}),
        "a page of Solr": refusal(lambda: solr(ROWS, False)),
    }
    Mock.body = {"results": records, "offset": 0, "limit": 2, "total": 1203}
    found["a page of Meilisearch"] = refusal(index.get_documents)
    found["its documents"] = refusal(lambda: index.get_documents().results)
    Mock.body = {"hits": records, "query": "", "processingTimeMs": 0, "limit": 2, "offset": 0}
    Mock.body |= {"estimatedTotalHits": 1000, "requestUid": "0198"}
    found["a search of Meilisearch"] = refusal(lambda: index.search(""))
    found["its hits"] = reading(index.search(""), {"text": "words"})
    return found


if __name__ == "__main__":
    threading.Thread(target=SERVER.serve_forever, daemon=True).start()
    maps = json.load(sys.stdin)
    print(json.dumps({name: others() if name == "others" else readings(STORES[name], maps[name]) for name in maps}))
