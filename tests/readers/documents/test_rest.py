import pytest
from docutils.core import publish_doctree

from pytest_ragcheck.core.errors import InputWarning

from folders import titles_and_texts

pytestmark = [pytest.mark.extras, pytest.mark.filterwarnings("error::pytest_ragcheck.core.errors.InputWarning")]


def test_section_titles(tmp_path):
    source = ":orphan:\n\n.. _top:\n\n=====\nKilns\n=====\n\nOne.\n\n``cool()`` it\n-----\n\nTwo.\n"
    assert titles_and_texts(tmp_path, "a.rst", source) == [("Kilns", "One."), ("Kilns > cool() it", "Two.")]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("A *b*\n``c`` `d <https://e>`_ f_ `g`.", "A b c d f g."),
        (":ref:`the kiln <k>`, :py:func:`~a.b.fire`, :pep:`8`, :odd:`!x`", "the kiln, fire, PEP 8, x"),
        (".. note:: Wear\n   **gloves**.\n\n   Always.", "Note: Wear gloves.\n\nAlways."),
        (".. warning::\n   :func:`fire` is hot.", "Warning:\n\nfire is hot."),
        (".. versionadded:: 2.1\n   The *cone*.", "Added in version 2.1 The cone."),
        (
            ".. py:function:: fire(*pots, **how)\n   :noindex:\n\n   Fires.\n\n   :param pots: the pots",
            "fire(*pots, **how)\n\nFires.\n\nparam pots: the pots",
        ),
        (".. class:: Kiln(cone=6)\n\n   Fires.", "Kiln(cone=6)\n\nFires."),
        (".. py:currentmodule:: pots\n\n.. cpp:class:: Kiln", "Kiln"),
        (".. role:: cone\n\n.. rst:role:: glaze\n\n   Names a glaze.", "glaze\n\nNames a glaze."),
        (".. code-block:: py\n   :caption: Use\n\n   if a:\n       *b*", "Use\n\nif a:\n    *b*"),
        (".. tabs::\n\n   .. tab:: Gas\n\n      Light it.", "Gas\n\nLight it."),
        (".. figure:: a.png\n   :width: 3\n\n   A kiln.", "A kiln."),
        (".. card::\n   :title: Gas kilns\n   :class: wide\n\n   Light it.", "Gas kilns\n\nLight it."),
        ("See [Leach]_.\n\n.. [Leach] A book.", "See [Leach].\n\n[Leach] A book."),
        (".. a comment\n\n.. doctest::\n   :hide:\n\n   >>> 1\n\nOne.", "One."),
        ("|k| |release|\n\n.. |k| replace:: the *kiln*", "the kiln |release|"),
        ("|k|\n\n.. |k| replace:: a |k|", "a |k|"),
        ("- a\n- b\n\n3. c\n4. d", "- a\n- b\n3. c\n4. d"),
        ("a. one\nb. two", "a. one\nb. two"),
        ("== ==\na  b\n== ==\n1  2\n== ==", "a | b\n1 | 2"),
        (".. list-table::\n\n   * - a\n     - b", "a | b"),
        ("Use::\n\n  a\n    b", "Use:\n\na\n  b"),
        ("An *open star.", "An *open star."),
        ("== ==\nabcdef\n1  2\n== ==", "== ==\nabcdef\n1  2\n== =="),
    ],
)
def test_markup_keeps_its_words_and_adds_no_complaint(tmp_path, capsys, source, text):
    assert titles_and_texts(tmp_path, "a.rst", source) == [(None, text)]
    assert capsys.readouterr().err == ""


def test_a_very_long_line_is_read(tmp_path):
    passages = titles_and_texts(tmp_path, "a.rst", "clay " * 2500)
    assert sum(text.count("clay") for _, text in passages) == 2500


@pytest.mark.parametrize(
    "directive",
    [
        ".. include:: {}",
        ".. literalinclude:: {}",
        ".. raw:: html\n   :file: {}",
        ".. csv-table::\n   :file: {}",
        ".. raw:: html\n\n   <b>private</b>",
    ],
)
def test_nothing_is_included_and_that_is_told(tmp_path, directive):
    (other := tmp_path / "other").write_text("private")
    with pytest.warns(InputWarning, match=f"a.rst in part: the text of {directive[3:].partition(':')[0]} is not read"):
        assert titles_and_texts(tmp_path / "docs", "a.rst", f"One.\n\n{directive.format(other)}\n") == [(None, "One.")]


def test_docutils_is_left_as_it_was(tmp_path):
    source = ".. unheard-of:: a\n\n:unheard-of:`b`\n"
    titles_and_texts(tmp_path, "a.rst", source)
    complaints = publish_doctree(source, settings_overrides={"warning_stream": False}).astext()
    assert "Unknown directive" in complaints
    assert "Unknown interpreted text role" in complaints


def test_a_table_of_contents_and_autodoc_are_told(tmp_path):
    source = ".. toctree::\n\n   other\n\n.. automodule:: kilns\n   :members:\n\n   One."
    with pytest.warns(InputWarning, match=r"automodule is not read.*tables of contents: 1 word of a\.rst"):
        assert titles_and_texts(tmp_path, "a.rst", source) == [(None, "kilns\n\nOne.")]
