import pytest

from pytest_ragcheck.tools.draft.replies import is_refusal, queries_in, spoken_part

QUERY = "How long does a kiln cool?"
PROMPT = "Write a question.\nThe kiln cools.\nQuestion:"


@pytest.mark.parametrize(
    "reply",
    [
        f"  {QUERY}\n",
        f'"{QUERY}"',
        f"Question: “{QUERY}”",
        f"**Question 1:** {QUERY}",
        f"1. **{QUERY}**",
        f"- Search query: `{QUERY}`",
        f"Sure! Here's a question that the passage answers:\n\n> {QUERY}\n\nWould you like more?",
        f'Certainly, here is one: "{QUERY}" Let me know if it fits.',
        f"Q: {QUERY}\nA: Twelve hours.",
        f"{QUERY} Twelve hours.",
        f"<think>Is it about clay?\nNo.</think>\n{QUERY}",
        f"Is it about clay? No.</think>{QUERY}",
        f"<think>Hm?</think><answer>{QUERY}</answer>",
        f"<question>{QUERY}</question><answer>Twelve hours</answer>",
        f'```json\n{{"question": "{QUERY}", "answer": "Why, twelve hours?"}}\n```',
        f'Here you are:\n["{QUERY}"]',
        f"<pad> {QUERY}</s>",
        f"{PROMPT} {QUERY}",
    ],
)
def test_the_query_is_taken_out_of_the_reply(reply):
    assert queries_in(spoken_part(reply, PROMPT)) == [QUERY]


@pytest.mark.parametrize(
    "query",
    [
        "kiln cooling time",
        "I can't create an account, what do I do?",
        "I bought a kiln. Can I return it?",
        '"git pull" or "git fetch"',
        "What does the ? operator do with **kwargs and __init__?",
        "1.5 litre jug price",
        "OK button does nothing",
        "窑要冷却多久？",
    ],
)
def test_a_plain_query_is_left_as_it_is(query):
    assert not is_refusal(query)
    assert queries_in(spoken_part(query, PROMPT)) == [query]


@pytest.mark.parametrize("reply", ["1) Who fires it?\n2) When is it hot?", "Who fires it? When is it hot?"])
def test_several_questions(reply):
    assert queries_in(reply) == ["Who fires it?", "When is it hot?"]


@pytest.mark.parametrize("reply", ["", "<think>What about clay?", "Here is a question:", '{"question": "How lo'])
def test_replies_with_no_query(reply):
    assert queries_in(spoken_part(reply, PROMPT)) == []


@pytest.mark.parametrize(
    "reply", ["I'm sorry, but no. Anything else?", "I cannot write a good question for this.", "As an AI, I decline."]
)
def test_refusals(reply):
    assert is_refusal(reply)
