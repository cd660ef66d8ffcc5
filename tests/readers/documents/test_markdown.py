import pytest

from pytest_ragcheck.core.errors import InputWarning

from folders import titles_and_texts

pytestmark = pytest.mark.filterwarnings("error::pytest_ragcheck.core.errors.InputWarning")

pytestmark = pytest.mark.filterwarnings("error::pytest_ragcheck.core.errors.InputWarning")


@pytest.mark.parametrize(
    ("front", "title"),
    [
        ("---\ntitle: Raku firing\n---\n", "Raku firing"),
        ("\n--- \nTitle: 'Raku firing'\ntags: [a]\n...\n", "Raku firing"),
        ("---\n\ntitle: >\n  Raku\n  firing\n---\n", "Raku firing"),
        ("---\ntitle: Raku: a firing\n---\n", "Raku: a firing"),
        ("---\ntitle: 1.10\n---\n", "1.10"),
        ("---\nmenu:\n  title: Other\n---\n", None),
        ("---\n# keep this block\ndraft: false\n---\n", None),
        ("---\n# only a comment\n---\n", None),
        ("---\n---\n", None),
        ('+++\ntitle = "Wedging"\nweight = 3\n+++\n', "Wedging"),
        ('+++\ntitle = "Wedging"\ndate = {{ .Date }}\n+++\n', "Wedging"),
        ('{\n  "title": "Wedging"\n}\n', "Wedging"),
    ],
)
def test_front_matter_is_removed_and_gives_the_title(tmp_path, front, title):
    assert titles_and_texts(tmp_path, "a.md", f"{front}\nSieve it twice.\n") == [(title, "Sieve it twice.")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("---\ntitle: Raku\n---\nOne.\n## Cooling\nTwo.", [("Raku", "One."), ("Raku > Cooling", "Two.")]),
        ("---\ntitle: raku\n---\n# Raku\nOne.", [("Raku", "One.")]),
        ("---\ntitle: Raku\n---\n", [("Raku", "Raku")]),
        ("---\n\n# Slide\n\nNote: one\n\n---\n", [(None, "---"), ("Slide", "Note: one\n\n---")]),
        ("# A\n## B", [(None, "# A\n## B")]),
        ("# A\n# B\nOne.\n# C\n", [(None, "# A"), ("B", "One.\n# C")]),
        ("# A\nOne.\n## B\n## C\nTwo.", [("A", "One.\n## B"), ("A > C", "Two.")]),
        ("# A *b* ##\nOne.", [("A *b*", "One.")]),
        ("One.\nName\n----\nTwo.", [(None, "One."), ("Name", "Two.")]),
        ("# A\nOne.\n---\n\n## B\nTwo.\n---\n", [("A", "One.\n---"), ("A > B", "Two.\n---")]),
        ("Name\n====\n## B\nOne.", [("Name > B", "One.")]),
        ("- One.\n\u00a0\nName\n----\nTwo.", [(None, "- One."), ("Name", "Two.")]),
        ("- One.\n\n  ## Name\n  Two.", [(None, "- One."), ("Name", "Two.")]),
        ("<div>\n# Name\nOne.\n</div>", [(None, "<div>"), ("Name", "One.\n</div>")]),
    ],
)
def test_headings_and_titles(tmp_path, text, expected):
    assert titles_and_texts(tmp_path, "a.md", text) == expected


@pytest.mark.parametrize(
    "body",
    [
        "1. Start each label like this:\n\n    ```\n    ---\n    cone: six\n    ---\n    ```\n\nThen print it.",
        "```\n```sh\n# a comment\n```",
        "````md\n```\n# a comment\n```\n````",
        "- ```sh\n  # a comment\n  ```",
        "Code:\n\n    cone: six\n    ---",
        "<details>\n```\n\n# a comment\n```\n</details>",
        "<!--\n\n# Not yet\n\n-->",
        "<pre>\n# a comment\n</pre>",
        "> # Quoted\n> One.",
        "- # Listed",
        "- One.\n---\nTwo.",
        "| a |\n| - |\n| b |\n---",
        "</div>\n---\nOne.",
    ],
)
def test_what_only_looks_like_a_heading_stays_in_the_text(tmp_path, body):
    assert titles_and_texts(tmp_path, "a.md", f"# Labels\n\n{body}\n\n# Next\nEnd.") == [
        ("Labels", body),
        ("Next", "End."),
    ]


def test_mdx_keeps_its_imports_and_components(tmp_path):
    tabs = "<Tabs>\n      ```sh\n      # a comment\n\n      ```\n</Tabs>"
    assert titles_and_texts(tmp_path, "a.mdx", f"import Tabs from 'tabs';\n\n# Use\n{tabs}\n## Next\nEnd.") == [
        (None, "import Tabs from 'tabs';"),
        ("Use", tabs),
        ("Use > Next", "End."),
    ]


def test_a_phrase_in_front_matter_is_told(tmp_path):
    with pytest.warns(InputWarning, match="front matter: 4 words of a.md"):
        titles_and_texts(tmp_path, "a.md", "---\ntitle: Raku firing\nsummary: Pots go into sawdust\n---\nOne.")
