"""Each mutant's predicted loss, beside the loss when its fault is built into an engine."""

import argparse
import os
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests" / "support"))
os.environ.update(ANONYMIZED_TELEMETRY="False", HF_HUB_DISABLE_TELEMETRY="1")

from zoo.built_faults import Bench, on_both, on_faiss, on_lancedb, on_tantivy  # noqa: E402
from zoo.specimen import CORPORA, load  # noqa: E402

CLOSE = 0.03
DRAWS = 5
ON_ANY = [Bench.rows_left_out, Bench.collection_dropped, Bench.limit_halved, Bench.timeouts_swallowed]
ON_ONE_INDEX = [*ON_ANY, Bench.ingested_twice, Bench.ingested_under_new_ids, Bench.sorted_the_wrong_way]
ENGINES = {
    "faiss": (on_faiss, [*ON_ONE_INDEX, Bench.sign_reversed, Bench.selector_left_out]),
    "tantivy": (on_tantivy, ON_ONE_INDEX),
    "hybrid": (on_both, [*ON_ANY, Bench.ingested_twice, Bench.ingested_under_new_ids, Bench.index_empty]),
    "reference": (on_lancedb, [Bench.branch_switched_off, Bench.collection_dropped]),
}


def line_of(loss):
    line = f"{loss.mutant:19} {loss.fault:36} predicted {loss.predicted:+.3f}  real {loss.real:+.3f}"
    if len(loss.draws) > 1:
        close = sum(abs(draw - loss.predicted) <= CLOSE for draw in loss.draws)
        line += f" ({min(loss.draws):.3f} to {max(loss.draws):.3f}; {close} of {len(loss.draws)} draws are close)"
    if abs(loss.real - loss.predicted) > CLOSE:
        line += "  MISS"
    return line


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", choices=CORPORA, action="append")
    parser.add_argument("--engine", choices=ENGINES, action="append")
    arguments = parser.parse_args()
    public_data = Path(os.environ.get("RAGCHECK_DATA", ROOT.parent / "shared" / "data"))
    for corpus in arguments.corpus or CORPORA:
        with tempfile.TemporaryDirectory() as folder:
            with redirect_stdout(sys.stderr):
                data = load(corpus, public_data, Path(folder), postgres=None)
            for name in arguments.engine or ENGINES:
                engine, faults = ENGINES[name]
                bench = Bench(data, engine, DRAWS)
                for fault in faults:
                    for loss in fault(bench):
                        print(f"{corpus:8} {name:10} {line_of(loss)}", flush=True)


if __name__ == "__main__":
    main()
