"""Writes titles.jsonl, in which the title of each article of ClapNQ is a term list for that article."""

import json
from pathlib import Path

here = Path(__file__).parent
with open(here.parent / "clapnq/corpus.jsonl", encoding="utf-8") as corpus:
    titles = sorted({json.loads(line)["title"] for line in corpus})
with open(here / "titles.jsonl", "w", encoding="utf-8") as lists:
    for title in titles:
        print(json.dumps({"name": title, "terms": [title], "docs": [title]}), file=lists)
