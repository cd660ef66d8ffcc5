"""The README's picture: three parts of what pytest prints for a retriever that indexes only the start of each passage.

It needs only the base install. The argument is the SVG file to write, as a rule docs/caught.svg.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from html import escape
from pathlib import Path

SUITE = Path(__file__).parents[2] / "cases/chunk-sizes"
COMMAND = 'pytest --rag-cases=rag --rag-gate="R@10 >= 0.5" --rag-mutate'
SETTINGS = 'retriever = "app:search"\ncorpus = "app:passages"\n'
# The search of that suite, with one fault: hits hold the whole text, and the index its first 512 characters.
APP = """
import re
import sqlite3

from chunked import medium as passages

db = sqlite3.connect(":memory:")
db.execute("CREATE VIRTUAL TABLE chunks USING fts5(id UNINDEXED, text UNINDEXED, indexed, tokenize='porter')")
db.executemany("INSERT INTO chunks VALUES (:id, :text, substr(:text, 1, 512))", passages())


def search(query, k):
    words = " OR ".join(f'"{word}"' for word in re.findall(r"\\w+", query))
    statement = "SELECT id, text, -rank AS score FROM chunks WHERE chunks MATCH ? ORDER BY rank, id LIMIT ?"
    return db.execute(statement, (words or '""', k))
"""

# Each part is a caption, the start of its first line in the output, and its number of lines.
PARTS = (
    ("The recall is believable, and its gate passes.", r"passed +gate ", 1),
    ("A health check finds that the retriever is broken, and names the cause.", r"FAILED .*cause: ", 5),
    ("Mutants show which other faults that gate would let through.", r"\d+ of \d+ mutants noticed", 6),
)

COLUMNS = 106
CHARACTER_WIDTH = 7.8
LINE_HEIGHT = 18
MARGIN = 20
STYLE = """
text { font: 13px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; fill: #e6edf3; white-space: pre }
.caption { font: bold 15px system-ui, "DejaVu Sans", sans-serif; fill: #79c0ff }
.red { fill: #ff7b72 }
.green { fill: #56d364 }
"""
ESCAPE_CODE = re.compile(r"\x1b\[\d+m")


def run_pytest():
    """The lines that the command prints, with their colour codes."""
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "rag")
        suite.mkdir()
        shutil.copy(SUITE / "cases.jsonl", suite)
        shutil.copy(SUITE / "chunked.py", suite)
        (suite / "app.py").write_text(APP)
        (suite / "ragcheck.toml").write_text(SETTINGS)
        environment = os.environ | {
            "COLUMNS": str(COLUMNS),
            "PY_COLORS": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_PLUGINS": "pytest_ragcheck.plugin",
        }
        command = [sys.executable, "-m", *shlex.split(COMMAND)]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode != 1:
        sys.exit(f"the run should fail a test, but its exit code is {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout.splitlines()


def excerpt(lines, start, length):
    """That many lines, from the first that begins with the pattern."""
    for number, line in enumerate(lines):
        if re.match(start, ESCAPE_CODE.sub("", line)):
            return lines[number : number + length]
    sys.exit(f"no line of the output begins with {start}:\n" + "\n".join(lines))


def terminal_line(line, y):
    """A line in the colour that pytest gave it, and as wide as its characters whatever font the reader has."""
    colour = ""
    if line.startswith("\x1b[31m"):
        colour = ' class="red"'
    elif line.startswith("\x1b[32m"):
        colour = ' class="green"'
    text = ESCAPE_CODE.sub("", line)
    width = len(text) * CHARACTER_WIDTH
    return f'<text x="{MARGIN}" y="{y}" textLength="{width:.1f}"{colour}>{escape(text, quote=False)}</text>'


def draw(lines):
    """The SVG of the command, and of each part under its caption."""
    y = MARGIN + 12
    elements = [terminal_line(f"$ {COMMAND}", y)]
    for caption, start, length in PARTS:
        y += 2 * LINE_HEIGHT
        elements.append(f'<text x="{MARGIN}" y="{y}" class="caption">{caption}</text>')
        y += 4
        for line in excerpt(lines, start, length):
            y += LINE_HEIGHT
            elements.append(terminal_line(line, y))
    width = round(COLUMNS * CHARACTER_WIDTH) + 2 * MARGIN
    height = y + MARGIN
    size = f'width="{width}" height="{height}"'
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}" xml:space="preserve">',
        f"<style>{STYLE}</style>",
        f'<rect {size} rx="8" fill="#0d1117"/>',
    ]
    return "\n".join([*head, *elements, "</svg>\n"])


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(draw(run_pytest()))
