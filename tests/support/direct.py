"""Cases, results and retrievers for tests that call the code directly."""

from pytest_ragcheck.core.hits import Hit, Response
from pytest_ragcheck.evaluation.results import Result
from pytest_ragcheck.readers.in_memory import cases_from


def results_of(records, rankings, k=10):
    """Each case's result. A ranking is a sequence of ids, or None for an error."""
    results = []
    for case in cases_from(records):
        ranking = rankings[case.id]
        if ranking is None:
            response = Response(error="the service is down")
        else:
            response = Response(tuple(map(Hit, ranking)))
        results.append(Result.of(case, response, k))
    return results


def lookup(rankings):
    """A retriever that looks each query up."""

    def search(query, k):
        return rankings[query][:k]

    return search
