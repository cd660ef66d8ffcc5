"""A quote matches a text as its source has it, and as a reader of the page sees it."""

import html
import re

import pytest
from markdown_it import MarkdownIt

from pytest_ragcheck.core.cases import Gold
from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.core.hits import Hit
from pytest_ragcheck.gold.locating import Locator
from pytest_ragcheck.gold.matching import find, meets
from pytest_ragcheck.readers.corpus import read_corpus

SOURCES = [
    "Always read the [firing guide](../guides/firing.md) before you load the kiln.",
    'See [cone 6](https://example.org/Cone_(kiln) "The chart") for the heat.',
    "Ask the [studio][desk] or the [shop][] for a key.",
    "It cools for 12&nbsp;hours &amp; needs &lt;5&#160;kW after that.",
    "Then press <kbd>Ctrl</kbd>+<kbd>S</kbd> to open the door.",
    'Use the <a href="/racks?size=2&amp;x=1" class="x">tall racks</a> for <b>all</b> jugs.',
    "The [![badge](b.svg)](ci) kiln ![a kiln](kiln.png) is <!-- check this --> new.",
    "Write `<b>` or `[a](b)` as it is, and [this](x) not.",
    "Do these:\n\n1. Load the kiln.\n2. Shut the door.",
    "Run this:\n\n```bash\nkiln start --slow\n```",
]


def page_of(source):
    page = MarkdownIt().render(f"{source}\n\n[desk]: /desk\n[shop]: /shop")
    return html.unescape(re.sub(r"<[^>]*>", "", page))


def contains(text, quote):
    return meets(Hit("p", text=text), Gold(quote=quote))


@pytest.mark.parametrize("source", SOURCES)
def test_a_quote_from_the_page_or_the_source_is_in_the_source(source):
    assert contains(source, page_of(source))
    assert contains(source, source)


@pytest.mark.parametrize("source", [*SOURCES[:6], *SOURCES[8:]])
def test_a_quote_from_the_source_is_in_the_page(source):
    assert contains(page_of(source), source)


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("It holds 10<sup>2</sup> pots.", "holds 102 pots"),
        ("<td>1</td><td>5</td> pots", "15 pots"),
        ("It is [non](terms.md)-refundable.", "refundable"),
        ("It is <b>il</b>legal.", "legal"),
        ("It takes 3&ndash;5 days.", "5 days"),
        ("It takes &lt;5 days.", "5 days"),
        ("It returns List<Integer> here.", "returns List<String>"),
        ("It returns List<Integer> here.", "returns List here"),
        ("Use `<i>` for it.", "Use <b> for it"),
        ('Add an <a target="top"> to it.', 'Add an <a target="blank"> to it'),
        ("See [the guide](v2.md) first.", "See [the guide](v1.md) first"),
        ("Set x = a[i][j] + 1 now.", "x = a[i] + 1"),
        ("Do these:\n2. Shut the door.", "these:\n3. Shut the door"),
        ("She works in R&D", "works in R"),
        ("Fire the kiln.", '<img src="a.png" alt="A tall gas kiln" width="20"> kiln'),
    ],
)
def test_markup_hides_no_difference(text, quote):
    assert not contains(text, quote)


def test_a_folder_of_markdown(tmp_path):
    (tmp_path / "kiln.md").write_text("# The [gas](gas.md) kiln\n\n" + "\n\n".join(SOURCES))
    locate = Locator(read_corpus(tmp_path))
    quotes = ["read the firing guide before you load", "cools for 12 hours", "The gas kiln Always read"]
    assert [quote for quote in quotes if not locate(Gold(quote=quote))] == []


@pytest.mark.parametrize("overlap", [0, 24])
@pytest.mark.parametrize("source", [SOURCES[0], *SOURCES[2:6]])
def test_wherever_a_boundary_cuts_the_markup(source, overlap):
    gold = Gold(quote=page_of(source))
    for cut in range(overlap + 1, len(source)):
        texts = [source[:cut].strip(), source[cut - overlap :].strip()]
        corpus = Corpus(Passage(f"d#{n}", text) for n, text in enumerate(texts))
        assert Locator(corpus)(gold), texts
        assert find(gold, [Hit(each.id, text=each.text) for each in corpus]).rank, texts


@pytest.mark.parametrize(
    ("left", "right", "quote"),
    [
        ("A pot may be fired", "(never) twice in a day.", "A pot may be fired twice in a day"),
        ("She leads our R&D", "team in the north.", "leads our R team in the north"),
        ("Fire it if the heat is", ">900 in the chamber.", "if the heat is 900 in the chamber"),
    ],
)
def test_only_markup_is_left_out_at_a_boundary(left, right, quote):
    assert find(Gold(quote=quote), [Hit("d#0", text=left), Hit("d#1", text=right)]).rank is None


def test_a_long_quote_from_the_page():
    source = " ".join(f"[shelf {n}](/shelves/{n}.md) holds" for n in range(30))
    assert contains(source, page_of(source))
