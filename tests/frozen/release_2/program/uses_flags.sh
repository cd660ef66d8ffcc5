# A user's script, with the documented flags and commands that need no cluster, model or download.
pytest --rag-cases=suite/cases.jsonl --rag-cases=suite/cases-plans.jsonl --rag-config=suite/ragcheck.toml \
    --rag-retriever=app:search --rag-corpus=suite/corpus.jsonl --rag-k=3 --rag-set=b=0.7 --rag-pass=filters \
    --rag-gate="R@3 >= 0.5" --rag-advisory="p95 <= 60s" --rag-terms=suite/terms.jsonl \
    --rag-ablate=titles_only:titles_only=true --rag-sweep=k=2,5 --rag-system=before=reports/suite.trec \
    --rag-branch=keyword:boost=0 --rag-tokenizer=app:words --rag-why --rag-mutate \
    --rag-baseline=own.jsonl --rag-update-baseline --rag-concurrency=1 --rag-timeout=60 --rag-retries=2 \
    --rag-latency --rag-gates-only --rag-report=r.json --rag-report=r.md --rag-report=r.html --rag-report=r.trec
test -s own.jsonl -a -s r.json -a -s r.md -a -s r.html -a -s r.trec

# The fixture as the retriever, on cases of another shape.
mkdir own
cd own
echo '{"q": "refund", "passage": "a"}' >golden.jsonl
printf 'import pytest\n@pytest.fixture\ndef rag_retriever():\n    return lambda query, k: ["a"]\n' >conftest.py
pytest --rag-cases=golden.jsonl --rag-field=query=q --rag-field=gold=passage -m rag_case
rag-cases import golden.jsonl --field query=q --field gold=passage --out imported --origin model_labelled
cd ..

rag-cases init small
rag-cases check small --config small/ragcheck.toml --corpus small/corpus.jsonl --fix
pytest --rag-cases=small --rag-report=small.trec
rag-cases export small --format trec --out trec --force
rag-cases import trec/topics.tsv --qrels trec/qrels.txt --corpus small/corpus.jsonl --out from-trec --force
rag-cases score trec/qrels.txt small.trec -m R@2 --json
echo 'def write(prompt): return "How long do I have to send a computer back?"' >model.py
echo 'Ask about {passage}' >prompt.txt
rag-cases draft --corpus suite/corpus.jsonl --model model:write --out drafts --count 1 --seed 1 --unreached \
    --prompt prompt.txt --max-calls 3

rag-index build suite/corpus.jsonl --out new --cases suite/cases.jsonl --collections 2 --budget 24 --seed 1 --embedder none
rag-index add index-1 suite/corpus.jsonl
rag-index repair index-1
rag-index search index-1 "credit note" -k 2 --scope billing --terms suite/terms.jsonl --set boost=1
pytest --rag-config=index-1/ragcheck.toml --rag-index=index-1 --rag-embedder=none \
    --rag-lancedb="$(echo index-1/build-*/billing)" -k index_coverage
