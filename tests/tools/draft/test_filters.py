import pytest

from pytest_ragcheck.features.suite_quality.copies import is_copy
from pytest_ragcheck.tools.draft.drafter import DEFAULT_TEMPLATE
from pytest_ragcheck.tools.draft.replies import QueryFilter, Reason

PASSAGE = "After a glaze firing the kiln cools for twelve hours with the lid shut. Wet clay is kept in the cellar."


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("When can I open the kiln after firing?", None),
        ("glaze firing", None),
        ("How do I change the text on a mug?", None),
        ("Who signs the document for a kiln?", None),
        ("How much does a course of 12 weeks cost?", None),
        ("Why is clay sold by the bag?", None),
        ("kiln", Reason.EMPTY),
        ("very " * 70, Reason.EMPTY),
        ("The KILN cools for twelve hours, with the lid shut?", Reason.COPY),
        ("Why the kiln cools for twelve hours?", Reason.COPY),
        ("Write one question that someone might type", Reason.ECHO),
        ("What does this passage say?", Reason.CONTEXT_BOUND),
        ("According to the text, where is clay?", Reason.CONTEXT_BOUND),
        ("What does the author say about kilns?", Reason.CONTEXT_BOUND),
        ("What is the main idea?", Reason.CONTEXT_BOUND),
        ("What is it?", Reason.CONTEXT_BOUND),
        ("where is CLAY sold", Reason.REPEAT),
        ("Where are the clays sold, please?", Reason.REPEAT),
    ],
)
def test_reasons(query, reason):
    known = ["Where is clay sold?", "How much does a course of 6 weeks cost?"]
    assert QueryFilter(known, DEFAULT_TEMPLATE).reason_to_drop(query, PASSAGE) is reason


def test_a_copy_may_be_stitched_from_two_places_and_needs_whole_words():
    assert is_copy("the kiln cools for twelve hours, wet clay is kept", PASSAGE)
    assert not is_copy("iln cools for twelve hou", PASSAGE)


def test_a_copy_in_a_script_without_spaces():
    passage = "釉烧之后窑炉需要关闭盖子冷却十二个小时。"
    assert is_copy("窑炉需要关闭盖子冷却十二个小时吗", passage)
    assert not is_copy("窑炉需要多久才能打开", passage)
