"""How many stale labels `rag-cases check --fix` repairs, and how many wrongly, after a folder of docs is rearranged.

The arguments are a folder of Markdown files, which is only read, and the seeds. What is right is known from what was
done to each file, and not from the plugin.
"""

import contextlib
import io
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from pytest_ragcheck.evaluation.rules import stale_gold
from pytest_ragcheck.gold.locating import Locator
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.readers.records import json_lines
from pytest_ragcheck.tools.main import main as rag_cases

FATES = (
    "kept",
    "moved",
    "renamed",
    "split",
    "copied",
    "edited",
    "edited and renamed",
    "edited, old copy kept",
    "deleted",
)
QUOTES_IN_A_FILE = 4
SENTENCE = re.compile(r"(?:(?<=\. )|(?<=\n\n))[A-Z][a-z]*(?:[ \n][\w,`'-]+){7,30}\.(?=\s)")


def pattern_of(quote):
    """A file may have a sentence twice, wrapped in two ways."""
    return re.compile(r"\s+".join(map(re.escape, quote.split())))


def edited(text, quotes, draw):
    """The text with a number changed in each quote that has one, and else a word changed or put in."""
    for quote in quotes:
        changed = re.sub(r"\d+", lambda match: str(int(match[0]) + 1), quote, count=1)
        if changed == quote:
            parts = quote.split(" ")
            position = draw.randrange(1, len(parts) - 1)
            parts[position] = draw.choice(["never", f"not {parts[position]}"])
            changed = " ".join(parts)
        text = pattern_of(quote).sub(changed, text)
    return text + "\nThis page was revised.\n"


def rearranged(name, text, quotes, fate, draw):
    """The files that take the place of one, and those of them that a label may rightly be pointed at."""
    other = f"page-{draw.getrandbits(32):x}"
    if fate == "deleted":
        return {}, []
    if fate == "edited":
        return {name: edited(text, quotes, draw)}, []
    if fate == "edited and renamed":
        return {f"{other}.md": edited(text, quotes, draw)}, []
    if fate == "edited, old copy kept":
        return {name: edited(text, quotes, draw), f"archive/{other}.md": text}, []
    if fate == "split":
        cut = text.rfind("\n\n", 0, len(text) // 2)
        files = {draw.choice([name, f"{other}-1.md"]): text[:cut], f"{other}-2.md": text[cut:]}
    elif fate == "copied":
        return {f"{other}-1.md": text, f"{other}-2.md": text}, []
    else:
        files = {{"kept": name, "moved": f"{other}/{Path(name).name}", "renamed": f"{other}.md"}[fate]: text}
    return files, list(files)


def write(folder, files):
    shutil.rmtree(folder, ignore_errors=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def stale_ids(work):
    locator = Locator(read_corpus(work / "docs"))
    return {case.id for case in read_cases([work / "cases.jsonl"]) if stale_gold(case, locator)}


def trial(originals, seed, with_git, work):
    """Counts by the file's fate, the kind of label, and the outcome."""
    draw = random.Random(seed)
    after, cases, right = {}, [], {}
    for name, text in originals.items():
        sentences = sorted(set(SENTENCE.findall(text)))
        quotes = draw.sample(sentences, min(QUOTES_IN_A_FILE, len(sentences)))
        fate = draw.choice(FATES)
        files, heirs = rearranged(name, text, quotes, fate, draw)
        after |= files
        labels = [("quote", {"doc": name, "quote": quote}) for quote in quotes]
        for kind, gold in [*labels, ("doc", {"doc": name}), ("id", f"{name}#1")]:
            id = str(len(cases))
            cases.append({"id": id, "query": Path(name).stem, "gold": gold, "fate": fate, "kind": kind})
            if kind == "quote":
                right[id] = [gold | {"doc": heir} for heir in heirs if pattern_of(gold["quote"]).search(files[heir])]
            elif len(heirs) == 1:
                right[id] = [{"doc": {"doc": heirs[0]}, "id": f"{heirs[0]}#1"}[kind]]
    write(work / "docs", originals)
    (work / "cases.jsonl").write_text(json_lines(cases), encoding="utf-8")
    never_sound = stale_ids(work)
    if with_git:
        for command in ("init -q", "add docs", "-c user.name=a -c user.email=a@example.org commit -qm docs"):
            subprocess.run(["git", *command.split()], cwd=work, check=True)
    write(work / "docs", after)
    stale = stale_ids(work)
    with contextlib.redirect_stdout(io.StringIO()):
        rag_cases(["check", str(work / "cases.jsonl"), f"--corpus={work / 'docs'}", "--fix"])

    counts = Counter()
    for case, line in zip(cases, (work / "cases.jsonl").read_bytes().splitlines(), strict=True):
        gold = json.loads(line)["gold"]
        if case["id"] in stale - never_sound:
            counts[case["fate"], case["kind"], "stale"] += 1
        if gold in right.get(case["id"], []) and gold != case["gold"]:
            counts[case["fate"], case["kind"], "repaired"] += 1
        elif gold != case["gold"]:
            counts[case["fate"], case["kind"], "wrong"] += 1
            print(f"wrong, seed {seed}, {case['fate']}: {case['gold']} became {gold}")
    return counts


if __name__ == "__main__":
    source = Path(sys.argv[1])
    texts = {path.relative_to(source).as_posix(): path.read_text("utf-8") for path in sorted(source.rglob("*.md"))}
    for in_git in (False, True):
        total = Counter()
        for each in sys.argv[2:]:
            with tempfile.TemporaryDirectory() as scratch:
                total += trial(texts, int(each), in_git, Path(scratch))
        print(f"{len(texts)} files, in git: {in_git}; stale / repaired rightly / wrongly")
        for happened in FATES:
            cells = []
            for label in ("quote", "doc", "id"):
                figures = [str(total[happened, label, outcome]) for outcome in ("stale", "repaired", "wrong")]
                cells.append(f"{label} {' / '.join(figures):18}")
            print(f"  {happened:22} {''.join(cells)}")
