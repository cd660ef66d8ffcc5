"""ClapNQ with each article's title as a term list. The argument is a folder that `rag-cases clapnq` wrote."""

import sys
import tempfile
from pathlib import Path

import pytest

from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.readers.records import json_lines

suite = Path(sys.argv[1])
titles = sorted({passage.title for passage in read_corpus(suite / "corpus.jsonl")})
with tempfile.TemporaryDirectory() as folder:
    terms = Path(folder, "titles.jsonl")
    terms.write_text(json_lines([{"name": t, "terms": [t], "docs": [t]} for t in titles]), encoding="utf-8")
    ablations = ["no_boost", "zero_margin", "strong:boost=2", "strong_zero_margin:boost=2,margin=0"]
    flags = [f"--rag-cases={suite}", f"--rag-terms={terms}", *(f"--rag-ablate={each}" for each in ablations)]
    sys.exit(pytest.main(["-q", *flags, "-m", "rag_ablation or rag_leakage"]))
