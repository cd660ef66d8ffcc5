"""Whether 150 drafted SciFact cases order the reference retriever's modes as the 300 real ones do.

The arguments are BEIR's SciFact folder, and a folder to work in. Cases that are already drafted there are used again.
"""

import sys
from functools import cache
from itertools import combinations
from pathlib import Path
from statistics import fmean

from scipy.stats import kendalltau, spearmanr

from pytest_ragcheck import evaluate
from pytest_ragcheck.features.health.feature import CHECKS
from pytest_ragcheck.measures.statistics import ALPHA, difference, format_p, holm, interval
from pytest_ragcheck.tools.draft.drafter import CASES_NAME
from pytest_ragcheck.tools.main import main as rag_cases

MODEL = "google/flan-t5-base"
CASES = 150
MEASURES = ("nDCG@10", "R@5")
MODES = {
    "hybrid, min-max": {"mode": "hybrid", "fusion": "minmax"},
    "hybrid, RRF": {"mode": "hybrid", "fusion": "rrf"},
    "hybrid, native": {"mode": "hybrid", "fusion": "native"},
    "full text": {"mode": "fts"},
    "rank-bm25": {"mode": "bm25"},
    "vector": {"mode": "vector"},
}


@cache
def load():
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    torch.set_num_threads(1)
    return AutoTokenizer.from_pretrained(MODEL), AutoModelForSeq2SeqLM.from_pretrained(MODEL)


def write(prompt):
    """The model's reply, decoded greedily."""
    tokenizer, model = load()
    tokens = model.generate(**tokenizer(prompt, return_tensors="pt"), max_new_tokens=48, do_sample=False)
    return tokenizer.decode(tokens[0], skip_special_tokens=True)


def draft(corpus, folder):
    lacking = CASES
    if (folder / CASES_NAME).exists():
        lacking -= len((folder / CASES_NAME).read_bytes().splitlines())
    if lacking:
        flags = [f"--corpus={corpus}", f"--out={folder}", f"--count={lacking}", "--max-calls=1000"]
        if rag_cases(["draft", f"--model={Path(__file__).stem}:write", *flags]):
            sys.exit("too few cases were drafted")


def scores_of(suite):
    """For each measure and mode, the value of each case."""
    scores = {measure: {} for measure in MEASURES}
    for mode, options in MODES.items():
        report = evaluate(suite, options=options, health={"off": list(CHECKS)})
        if any(case.error or case.stale for case in report.cases):
            sys.exit(f"{suite} has errors or stale labels under {mode}")
        for measure in MEASURES:
            scores[measure][mode] = [case.measures[measure] for case in report.cases]
    return scores


def differences_of(scores):
    """For each pair of modes: the mean difference, and its p-value after Holm's correction for all the pairs."""
    found = {}
    for first, second in combinations(MODES, 2):
        found[first, second] = difference([a - b for a, b in zip(scores[first], scores[second], strict=True)])
    corrected = holm([each.p for each in found.values()])
    return {pair: (found[pair].mean, p) for pair, p in zip(found, corrected, strict=True)}


def show(measure, real, drafted):
    print(f"\n{measure}: real, then drafted")
    means = [[fmean(scores[mode]) for mode in MODES] for scores in (real, drafted)]
    for mode in MODES:
        cells = []
        for scores, column in zip((real, drafted), means, strict=True):
            mean = fmean(scores[mode])
            low, high = interval(scores[mode])
            place = 1 + sum(other > mean for other in column)
            cells.append(f"{mean:.3f} ({low:.2f} to {high:.2f}), place {place}")
        print(f"  {mode:16} {'   '.join(cells)}")
    print(f"  Kendall's tau-b {kendalltau(*means).statistic:.2f}, Spearman's rho {spearmanr(*means).statistic:.2f}")
    on_real, on_drafted = differences_of(real), differences_of(drafted)
    for pair in on_real:
        cells = []
        for mean, p in (on_real[pair], on_drafted[pair]):
            mark = "*" if p < ALPHA else " "
            cells.append(f"{mean:+.3f} p = {format_p(p):7}{mark}")
        print(f"  {' less '.join(pair):38} {'   '.join(cells)}")


if __name__ == "__main__":
    scifact, work = map(Path, sys.argv[1:])
    draft(scifact / "corpus.jsonl", work / "drafted")
    rag_cases(["import", str(scifact), f"--out={work / 'real'}"])
    real_scores, drafted_scores = scores_of(work / "real"), scores_of(work / "drafted")
    for each in MEASURES:
        show(each, real_scores[each], drafted_scores[each])
