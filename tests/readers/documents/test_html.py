import pytest

from pytest_ragcheck.core.errors import EncodingError, InputWarning, MissingError
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.readers.decoding import decoding

from folders import titles_and_texts, write_folder

pytestmark = [pytest.mark.extras, pytest.mark.filterwarnings("error::pytest_ragcheck.core.errors.InputWarning")]

CONTENT = '<h1>Kilns<a class="headerlink" href="#k">¶</a></h1><p>One.<h2><a href="#c">Cooling</a></h2>Two.'
SECTIONS = [("Kilns", "One."), ("Kilns > Cooling", "Two.")]


@pytest.mark.parametrize(
    ("page", "around"),
    [
        (f"<title>Site</title><style>p {{}}</style><script>go()</script>{CONTENT}<!--no--><noscript>No</noscript>", ""),
        (f"<header><h1>Site</h1></header>{CONTENT}<footer>Legal</footer>", "Site\nLegal"),
        (f"<p>Banner</p><main>{CONTENT}</main><p>Call <b><a href=tel:1>us</a></b>.</p>", "Banner\nCall us."),
        (f'<p>Banner</p><div role="main"><main>{CONTENT}</main></div>', "Banner"),
        (f'<body role="main">{CONTENT}', ""),
        (f"<nav>Never closed<main>{CONTENT}", "Never closed"),
        (f"<main></main>{CONTENT}", ""),
        (f'{CONTENT}<div id="footer">Legal</div>', "Legal"),
        (f"{CONTENT}<svg><desc>no</desc><text>a</text><text>b</text></svg><select><option>c<option>d", "a b\nc d"),
        ("<article><header><h1>Kilns</h1>One.</header><h2>Cooling</h2><footer>Two.</footer></article>", ""),
        ('<h1>Kilns</h1>One.<div class="section-header"><h2><a href="#c">Cooling</a></h2></div>Two.', ""),
        (f'<?xml version="1.0"?><html><head><title/><script src="a.js"/></head><body>{CONTENT}</body></html>', ""),
    ],
    ids=range(12),
)
def test_the_content_comes_first_and_then_the_text_around_it(tmp_path, page, around):
    assert titles_and_texts(tmp_path, "a.html", page) == SECTIONS + [(None, around)] * bool(around)


@pytest.mark.parametrize(
    "page",
    [
        f"<nav>Gas kilns</nav>{CONTENT}",
        f'<div class="navheader">Prev Up</div>{CONTENT}',
        f'<ul><li><a href="/">Gas kilns</a></ul>{CONTENT}',
        f'{CONTENT}<div class="sidebar"><a href="b">Raku glaze</a></div>',
        f'<main>{CONTENT}</main><p><a href="a">Gas</a> | <a href="b">Wood</a>',
        f'{CONTENT}<input value="Gas kilns"><input type=hidden value=no>',
    ],
    ids=range(6),
)
def test_a_menu_is_in_no_passage_and_is_told(tmp_path, page):
    with pytest.warns(InputWarning, match="menus and controls: 2 words of a.html"):
        assert titles_and_texts(tmp_path, "a.html", page) == SECTIONS


@pytest.mark.parametrize("page", ['<h1>T</h1><div class="with-sidebar">{}</div>', "<div>{}</div><h2>More</h2>"])
def test_prose_is_not_taken_out_with_a_long_menu_beside_it(tmp_path, page):
    menu = '<li><a href="b">Glazes and slips</a>' * 40
    prose = "The kiln cools for twelve hours before anyone may open its door and take the pots out."
    with pytest.warns(InputWarning, match="menus and controls: 120 words"):
        passages = titles_and_texts(tmp_path, "a.html", page.format(f'<ul class="menu">{menu}</ul><p>{prose}</p>'))
    assert passages[0][1] == prose


def test_the_name_of_a_site_does_not_take_the_place_of_a_pages_title(tmp_path):
    page = "<title>Kilns</title><header><h1>The studio</h1></header>One."
    assert titles_and_texts(tmp_path, "a.html", page) == [("Kilns", "One."), (None, "The studio")]


def test_the_title_stands_in_for_a_missing_heading(tmp_path):
    page = "<title>Kilns</title>One.<h2>Cooling</h2>Two."
    assert titles_and_texts(tmp_path, "a.html", page) == [("Kilns", "One."), SECTIONS[1]]


def test_what_a_site_repeats_is_in_no_passage_and_is_told(tmp_path):
    page = '<nav><a href="/">All our kilns</a></nav><header><p>{}</header><main>{}</main><footer>Call us</footer>'
    write_folder(tmp_path, {"a.html": page.format("Gas.", "One."), "b.html": page.format("Wood.", "Two.")})
    for _ in ("read", "cached"):
        with pytest.warns(InputWarning) as caught:
            assert [passage.text for passage in read_corpus(tmp_path)] == ["One.", "Gas.", "Two.", "Wood."]
        assert "menus and controls: 6 words of a.html, b.html" in str(caught[0].message)
        assert "several pages have: 4 words of a.html, b.html" in str(caught[0].message)


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ('<pre><div>a</div><div>b</div><button class="Copy">Copy</button></pre>', "a\nb"),
        ('<pre class="linenos"><span class="lineno">1 </span>fire()</pre>', "fire()"),
        ("<ruby>窯<rp>(</rp><rt>かま</rt></ruby>を", "窯を"),
    ],
)
def test_a_control_does_not_break_the_text_and_is_told(tmp_path, markup, text):
    with pytest.warns(InputWarning, match="controls: 1 word of a.html"):
        assert titles_and_texts(tmp_path, "a.html", markup) == [(None, text)]


@pytest.mark.parametrize("tags", ["<div>", "<span>", "<ul><li>", "<table><td>", "<b><div></b>", "<div></p>"])
def test_a_page_that_is_nested_too_deep_is_refused(tmp_path, tags):
    with pytest.raises(MissingError, match=r"a\.html: at line 2 .*5,000"):
        titles_and_texts(tmp_path, "a.html", "\n" + tags * 100_000 + "a")


@pytest.mark.parametrize("tags", ["<p>a", "<td><font>a", "<a name=x>a", "<div><b>a</div>", "a<!--<div>--><br>"])
def test_tags_that_need_no_end_are_not_nested(tmp_path, tags):
    assert sum(text.count("a") for _, text in titles_and_texts(tmp_path, "a.html", "<table>" + tags * 5100)) == 5100


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("un<b>believ</b>able, <i>very</i>\n  <i>hot</i> &amp; gla&shy;zed", "unbelievable, very hot & glazed"),
        ("<p>a<p>b<br>c<div>d</div>e", "a\n\nb\nc\n\nd\ne"),
        ("<ul><li>a<li><p>b</p><li></ul><ol start=3><li>c<li>d</ol>", "- a\n- b\n3. c\n4. d"),
        ("<dl><dt>a<dd>b</dl>", "a\nb"),
        ("<table><tr><th>a<th>b<th>c<tr><td><p>1</p><p>2</p><td><td>3</table>", "a | b | c\n1 2 | | 3"),
        ("<pre>if a:\n    <span>b</span>()<br>c</pre>d", "if a:\n    b()\nc\n\nd"),
        ("10<sup>3</sup> on the 1<sup>st</sup>", "10^3 on the 1st"),
        ('<div class="note"><h3>Note</h3>a</div>b', "Note\n\na\nb"),
        ('<div class="sidebar">Clay shrinks as it <a href="b">dries</a>.</div>', "Clay shrinks as it dries."),
        ('<video src="a.mp4"/>a<br/>b <span aria-hidden="true"/>c', "a\nb c"),
        ('<div role="tabpanel" hidden>a</div>', "a"),
        pytest.param("<span>" * 3000 + "a", "a", id="deep"),
    ],
)
def test_the_text_reads_as_it_is_shown(tmp_path, markup, text):
    assert titles_and_texts(tmp_path, "a.htm", f"<h1>T</h1>{markup}") == [("T", text)]


def test_a_heading_with_nothing_under_it_is_not_lost(tmp_path):
    assert titles_and_texts(tmp_path, "a.html", "<h1>A</h1><h2>B</h2><h2>C</h2>c") == [("A > B", "B"), ("A > C", "c")]


@pytest.mark.parametrize(
    ("head", "text", "encoding"),
    [
        ('<meta charset="windows-1251">', "Печь остывает", "cp1251"),
        ('<META http-equiv="Content-Type" content="text/html; charset=Shift_JIS">', "①窯を冷ます", "cp932"),
        ("<meta charset=iso-2022-jp>", "窯を冷ます", "iso-2022-jp"),
        ('<?xml version="1.0" encoding="ISO-8859-2"?>', "Piec stygnie długo", "iso-8859-2"),
        (f"<!-- {'x' * 2000} --><meta charset=koi8-r>", "Печь", "koi8-r"),
        ('<meta charset="iso-8859-1">', "“Café”", "cp1252"),
        ('<meta charset="utf-16">', "Café", "utf-8"),
        ('<meta charset="utf-8">', "Café", "utf-16"),
        ("", "Café", "utf-8-sig"),
        ('<!-- <meta charset="iso-8859-1"> --><meta charset="windows-1250">', "příručka", "cp1250"),
        ('<meta name="description" content="Set charset=koi8-r"><meta charset="cp1250">', "příručka", "cp1250"),
        ("<script>page.write('<meta charset=iso-8859-1>')</script>", "příručka", "utf-8"),
        ('<meta charset="gb2312">', "镕€", "gb18030"),
    ],
    ids=range(13),
)
def test_encodings(tmp_path, head, text, encoding):
    assert titles_and_texts(tmp_path, "a.html", f"{head}<p>{text}".encode(encoding)) == [(None, text)]


def test_a_page_that_declares_no_encoding_is_read_as_the_setting_says(tmp_path):
    (tmp_path / "b.md").write_text("Another document does not make it a warning.")
    with pytest.raises(EncodingError, match=r"^\S*a\.html:1: .*utf-8.*--encoding="):
        titles_and_texts(tmp_path, "a.html", b"<p>\xf8")
    (tmp_path / "b.md").unlink()
    # The second is not taken from the cache of the first.
    for codec, text in [("cp1250", "ř"), ("cp1252", "ø")]:
        with decoding({"*": codec}):
            assert titles_and_texts(tmp_path, "a.html", b"<p>\xf8") == [(None, text)]
            declared = "<meta charset=koi8-r>Печь".encode("koi8-r")
            assert titles_and_texts(tmp_path, "a.html", declared) == [(None, "Печь")]


def test_a_page_that_was_saved_as_utf8_under_its_old_declaration_is_asked_about(tmp_path):
    page = '<meta charset="iso-8859-1"><p>Café'.encode()
    with pytest.raises(EncodingError, match=r"valid UTF-8.*a\.html=utf-8"):
        titles_and_texts(tmp_path, "a.html", page)
    with decoding({str(tmp_path): "utf-8"}):
        assert titles_and_texts(tmp_path, "a.html", page) == [(None, "Café")]
