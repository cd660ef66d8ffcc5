#!/bin/sh
# The tables of docs/measurements.md. Arguments go to `rag-cases clapnq`; with none, it downloads the full corpus.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

rag-cases clapnq --out "$work" "$@"
grep '"origin": "expert"' "$work/cases.jsonl" >"$work/expert.jsonl"

sweep() {
    index=$1
    shift
    echo "== $index collection(s): $*"
    pytest -q --rag-config="$work/$index/ragcheck.toml" -m rag_sweep "$@" >"$work/log" || { cat "$work/log"; exit 1; }
    sed -n "/^gold's collection/,/of slots/p; /^sweeps on/,/^$/p" "$work/log"
}

for n in 1 4 8; do
    rag-index build "$work/corpus.jsonl" --cases "$work/expert.jsonl" --out "$work/$n" --collections "$n"
    sweep "$n" --rag-sweep=merge=global,cosine,interleave,quota
    sweep "$n" --rag-sweep=merge=global,cosine,interleave,quota --rag-k=5
done
sweep 1 --rag-set=fusion=native --rag-sweep=k=5,10,20,50,100
sweep 1 --rag-set=fusion=rrf --rag-k=5 --rag-sweep=depth=5,10,20,50,100
