from pytest_ragcheck import Verdict
from pytest_ragcheck.evaluation.feature import Check, Feature

from . import LENGTH, LONG_QUERIES, MAX_WORDS
from .report import LongQuery


class Lengths(Feature):
    def __init__(self, settings, dataset):
        self.checks = [Check(LENGTH, "queries", check_lengths)]


def check_lengths(evaluation):
    limit = evaluation.settings[MAX_WORDS]
    queries = [LongQuery(result.case.id, len(result.case.query.split()), result.rank) for result in evaluation.run]
    long = tuple(query for query in queries if query.words > limit)
    message = f"{len(long)} of {len(queries)} queries have over {limit} words"
    return Verdict("failed" if long else "passed", message, sections={LONG_QUERIES.key: long})
