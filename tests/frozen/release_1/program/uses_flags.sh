# A user's script, with every released flag and command that needs no cluster, model or download.
pytest --rag-cases=suite/cases.jsonl --rag-config=suite/ragcheck.toml --rag-retriever=app:search \
    --rag-corpus=suite/corpus.jsonl --rag-k=5 --rag-set=b=0.7 --rag-gate="R@5 >= 0.5" --rag-advisory="p95 <= 60s" \
    --rag-terms=suite/terms.jsonl --rag-ablate=zero_margin:margin=0 --rag-sweep=b=0.5,1 --rag-branch=keyword:kind=body \
    --rag-baseline=own.jsonl --rag-update-baseline --rag-concurrency=1 --rag-timeout=60 --rag-latency --rag-gates-only \
    --rag-report=r.json --rag-report=r.md --rag-report=r.html --rag-report=r.trec
test -s own.jsonl -a -s r.json -a -s r.md -a -s r.html

rag-cases init small
rag-cases check small --config small/ragcheck.toml --corpus small/corpus.jsonl
pytest --rag-cases=small --rag-report=small.trec
pytest --rag-cases=small --rag-run=small.trec
rag-cases export small --format trec --out trec --corpus small/corpus.jsonl --force
rag-cases export small --format beir --out beir
rag-cases import beir --out from-beir --split test --origin model_labelled --force
rag-cases import trec/topics.tsv --qrels trec/qrels.txt --out from-trec
rag-cases score trec/qrels.txt small.trec --measure R@2 -k 2 --corpus small/corpus.jsonl

rag-index build suite/corpus.jsonl --out new --cases suite/cases.jsonl --budget 48 --seed 1 --embedder none
rag-index build suite/corpus.jsonl --out split --collections 2 --embedder none
rag-index add index suite/corpus.jsonl
rag-index repair index
rag-index search index "credit note" -k 2 --scope billing --terms suite/terms.jsonl --set boost=1
pytest --rag-config=index/ragcheck.toml --rag-index=index --rag-embedder=none --rag-lancedb="$(echo index/build-*/billing)" \
    -k index_coverage
