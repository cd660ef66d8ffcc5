"""A user's script that relies on an installed package: the adapter and the health check of the docs' examples."""

import json
import sqlite3
import sys
from pathlib import Path

package = Path("package").absolute()
metadata = package / "ours-1.0.dist-info"
metadata.mkdir(parents=True)
(metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: ours\nVersion: 1.0\n")
(metadata / "entry_points.txt").write_text(
    "[pytest_ragcheck.health_checks]\nany_case = mychecks:ignores_case\n"
    "[pytest_ragcheck.adapters]\nsqlite = ragcheck_sqlite\n"
)
for example in json.loads(Path("examples.json").read_text())["extending.md"]:
    if example["kind"] == "file":
        (package / example["argument"]).write_text(example["text"])
sys.path.append(str(package))

from pytest_ragcheck import evaluate  # noqa: E402

connection = sqlite3.connect(":memory:")
connection.execute("CREATE VIRTUAL TABLE passages USING fts5(id UNINDEXED, text)")
connection.execute("INSERT INTO passages VALUES ('a', 'A laptop can be returned.'), ('b', 'Refunds take a week.')")
report = evaluate([{"query": "refunds", "gold": "b"}], connection)
assert [(hit.id, hit.text) for hit in report.cases[0].hits] == [("b", "Refunds take a week.")]
assert [check.status for check in report.checks if check.name == "any_case"] == ["passed"]
