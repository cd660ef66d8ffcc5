"""Decisions between the six public runs of ClapNQ, with its judgments as the judge. No file is written."""

import math
import random
from collections import defaultdict
from itertools import combinations
from statistics import fmean
from types import SimpleNamespace

from pytest_ragcheck import Case, Hit
from pytest_ragcheck.core.dataset import LoggedQuery
from pytest_ragcheck.features.queries.asking import Answer
from pytest_ragcheck.tools.decide.decision import Decision
from pytest_ragcheck.tools.decide.disputes import find_disputes


def read_runs(public_data):
    """Each run's ids by query, and each query's relevant ids."""
    runs = {}
    for path in sorted((public_data / "clapnq-runs").glob("*.trec")):
        runs[path.stem] = defaultdict(list)
        for query, _, id, *_ in map(str.split, path.read_text().splitlines()):
            runs[path.stem][query].append(id)
    relevant = defaultdict(set)
    qrels = public_data / "mtrag/mtrag-human/retrieval_tasks/clapnq/qrels/dev.tsv"
    for query, id, _ in map(str.split, qrels.read_text().splitlines()[1:]):
        relevant[query].add(id)
    return runs, relevant


def ndcg(run, relevant):
    def dcg(ranks):
        return sum(1 / math.log2(rank + 2) for rank in ranks)

    return fmean(
        dcg(rank for rank, id in enumerate(run[query]) if id in ids) / dcg(range(min(10, len(ids))))
        for query, ids in relevant.items()
    )


def pairs(runs, relevant):
    """The difference in nDCG@10, the worse run's name and the better one's, with the closest pair first."""
    means = {name: ndcg(run, relevant) for name, run in runs.items()}
    ordered = combinations(sorted(means, key=means.get), 2)
    return sorted((means[better] - means[worse], worse, better) for worse, better in ordered)


def rows_of(current, rival, queries, as_a_tie=False):
    """The answers of two runs. For a true tie, each query comes again with the two the other way round."""
    rows = []
    for query in queries:
        answers = [Answer([Hit(id) for id in run[query]], None) for run in (current, rival)]
        rows.append((LoggedQuery(Case(query, query)), answers))
        if as_a_tie:
            rows.append((LoggedQuery(Case(query, f"{query} again")), answers[::-1]))
    return rows


def decide(rows, relevant, seed, errs=0.0, margin=0.05):
    """The decision, with a judge that is wrong in this share of its labels."""
    disputes = find_disputes(rows, seed, 20_000)
    slips = random.Random(seed)
    labels = {
        each.key: (each.hit.id in relevant[each.logged.case.id]) != (slips.random() < errs) for each in disputes.drawn
    }
    return Decision(disputes, SimpleNamespace(by_key=labels), "rival", 10, margin)
