"""How long the HTML report of 10,000 cases and a rival takes to write and to open, beside an earlier commit's.

./dev python benchmarks/html_report.py COMMIT
"""

import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from string import ascii_lowercase

from against_release import install
from selenium import webdriver

from pytest_ragcheck import evaluate

CASES = 10_000
PASSAGES = 50_000
WORDS_IN_A_PASSAGE = 90
ROUNDS = 5
# The frame that has the page is painted between these two callbacks.
PAINTED = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now() / 1000)))"


def write_report(path):
    """Evaluate two made-up systems, each with hits from all over the corpus, and print how long writing takes."""
    rng = random.Random(0)
    words = ["".join(rng.choices(ascii_lowercase, k=rng.randint(2, 9))) for _ in range(30_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text(length):
        return " ".join(rng.choices(words, cum_weights=weights, k=length))

    def system(seed):
        def search(query, k):
            draw = random.Random(seed + query)
            ids = [f"p{n}" for n in draw.sample(range(CASES, PASSAGES), 2 * k)]
            ids[draw.randrange(k + 2)] = f"p{query.split()[0]}"
            return [(id, 1 / rank) for rank, id in enumerate(ids[:k], 1)]

        return search

    corpus = [
        {"id": f"p{n}", "title": text(4), "doc": f"manual-{n // 50}.pdf", "page": n % 50 + 1}
        | {"text": text(WORDS_IN_A_PASSAGE)}
        for n in range(PASSAGES)
    ]
    cases = [{"id": f"q{n}", "query": f"{n} {text(8)}", "gold": f"p{n}"} for n in range(CASES)]
    report = evaluate(cases, system("a"), corpus=corpus, systems={"rival": system("b")}, gates=["R@10 >= 0.5"])
    started = time.perf_counter()
    report.write(path)
    print(time.perf_counter() - started)


def seconds_to_open(pages):
    """The median time from navigation to the first paint of each whole page. The pages take turns."""
    os.environ["SE_AVOID_STATS"] = "true"
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "no-sandbox", "disable-background-networking", "disable-component-update"):
        options.add_argument(f"--{flag}")
    taken = {page: [] for page in pages}
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        for page in pages * ROUNDS:
            browser.get("about:blank")
            browser.get(page.as_uri())
            taken[page].append(browser.execute_async_script(PAINTED))
    return [statistics.median(taken[page]) for page in pages]


def main(commit):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        environments = {commit: os.environ | {"PYTHONPATH": str(install(commit, folder))}, "this checkout": os.environ}
        pages = [folder / "old.html", folder / "new.html"]
        written = []
        for page, environment in zip(pages, environments.values(), strict=True):
            command = [sys.executable, __file__, "--write", page]
            written.append(float(subprocess.check_output(command, env=environment)))
        for name, page, writing, opening in zip(environments, pages, written, seconds_to_open(pages), strict=True):
            print(f"{name}: {page.stat().st_size / 1e6:.1f} MB, written in {writing:.1f} s, opens in {opening:.2f} s")


if __name__ == "__main__":
    if sys.argv[1] == "--write":
        write_report(sys.argv[2])
    else:
        main(sys.argv[1])
