import unicodedata

import pytest

from pytest_ragcheck.core.cases import Gold
from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.core.hits import Hit
from pytest_ragcheck.gold.matching import find, meets

QUOTE = "refunds reach the café card within thirty working days"
TEXT = f"Read this first. Most {QUOTE} of the return. Ask us otherwise."
OPERATORS = "= == === != !== < > <= >= << >> + - * ** / % += -= *= /= && ∈ ∉ → ←"


def contains(text, quote):
    return meets(Hit("p", text=text), Gold(quote=quote))


@pytest.mark.parametrize(
    "text",
    [
        TEXT.upper(),
        TEXT.replace(" ", " \n\u00a0"),
        unicodedata.normalize("NFD", TEXT),
        TEXT.replace("working", "work-\ning"),
        TEXT.replace("thirty", "ｔｈｉｒｔｙ"),
        TEXT.replace(" ", "\\n"),
    ],
)
def test_a_quote_matches(text):
    assert contains(text, QUOTE)


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("thirty", "sixty"),
        TEXT.replace("refunds", "parcels"),
        "Most refunds reach the café card within thirty working",
        "the café card within thirty working days of the return.",
        "Refund policy\nthe café card within thirty working days of the return.",
        "reach the café card within thirty work",
        "",
    ],
)
def test_another_fact_or_a_part_does_not_match(text):
    assert not contains(text, QUOTE)


def test_numbers_that_differ_never_match_each_other():
    numbers = "15 1.5 1,5 1-5 1:5 1/5 1^5 1*5 -15 .15 15% 15‰ $15 €15 15€ <15 >15 ≤15 ≥15 ≠15 ±15 15+ 10² 102 10⁻²"
    numbers += " ½ 1½ 11/2 12 1e5 1e-5 1.500 1,500 -$15"
    forms = [*numbers.split(), "1 5"]
    for quoted in forms:
        matching = [form for form in forms if contains(f"So it was {form} in all.", f"was {quoted} in all")]
        assert matching == [quoted]


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("we concatenate them", "cat"),
        ("30 days of paid leave", "within 30 days"),
        ("it takes 1.5 days", "5 days"),
        ("it takes 1,5 days", "5 days"),
        ("it takes 1.5 days", ".5 days"),
        ("it takes .5 days", "5 days"),
        ("it takes < 5 days", "5 days"),
        ("it takes ≤ 5 days", "5 days"),
        ("it takes 25 days", "5 days"),
        ("you get 25 days of paid leave in each calendar year", "5 days of paid leave in each calendar year"),
        ("the limit for each of our members is 300", "the limit for each of our members is 30"),
        ("the limit for each of our members is 30k", "the limit for each of our members is 30"),
        ("the limit for each of our members is sixty", "the limit for each of our members is six"),
        ("it is 30.5", "is 30"),
        ("it is 30,000", "is 30"),
        ("it is 30 000", "is 30"),
        ("it is 30\u202f500", "is 30"),
        ("it is 1,00,000", "is 1"),
        ("it opens at 10:30 daily", "30 daily"),
        ("at -5 degrees", "5 degrees"),
        ("at \u22125 degrees", "5 degrees"),
        ("at (\u20135 degrees)", "5 degrees"),
        ("at 5 degrees", "-5 degrees"),
        ("Settings:\n- 5 degrees", "-5 degrees"),
        ("from 1-5 degrees", "-5 degrees"),
        ("a change of -$5 a day", "$5 a day"),
        ("it is 10²", "is 10"),
        ("add 1½ cups", "½ cups"),
        ("add 1½ cups", "add 1"),
        ("add 1/2 cup", "2 cup"),
        ("it rose 5%", "rose 5"),
        ("it rose 5 points", "rose 5%"),
        ("pay €5 now", "$5 now"),
        ("take <5 mg", "> 5 mg"),
        ("それは１．５日です", "5日"),
        ("温度是-5度", "5度"),
        ("需要十五天", "五天"),
        ("خلال ١٫٥ يوم", "5 يوم"),
        ("it is illegal to park on this street overnight", "legal to park on this street overnight"),
        ("members of the club and guests cannot", "members of the club and guests can"),
        ("you can't", "you can"),
        ("To deactivate the account from the settings page", "activate the account from the settings page"),
        ("Female patients should take two tablets daily", "male patients should take two tablets daily"),
        ("take one tablet of 5 mg every weekday", "take one tablet of 5 mg every week"),
        ("it takes twenty-five days", "five days"),
        ("it takes 3-5 days", "5 days"),
        ("it takes 3 \u2013 5 days", "takes 3"),
        ("it takes 3 -- 5 days", "5 days"),
        ("it takes **3**-**5** days", "5 days"),
        ("get 5%-10% off", "10% off"),
        ("pay $3-$5 each", "$5 each"),
        ("需要3～5天", "5天"),
        ("pay 12 500 euros", "500 euros"),
        ("pay 12 500 euros", "pay 12"),
        ("since 1/5/2020 it is", "2020 it is"),
        ("take <5 mg", "5 mg"),
        ("take 5 mg/kg", "take 5 mg"),
        ("aged 18+", "aged 18"),
        ("it is non-refundable", "refundable"),
        ("it is non\u2011refundable", "refundable"),
        ("it is non-\nrefundable", "refundable"),
        ("it is non- refundable", "refundable"),
        ("it is **non**-refundable", "refundable"),
        ("it is **il**legal", "legal"),
        ("it is il- legal", "legal"),
        ("it is sugar-free", "it is sugar"),
        ("COVID-19 cases rose", "19 cases"),
        ("pass the user_id", "id"),
        ("a std::vector of ints", "vector of ints"),
        ("if a || b then", "if a | b then"),
        ("it runs on Node.js", "runs on Node"),
        ("ce n'est pas", "est pas"),
        ("written in C++", "written in C"),
        ("written in C#", "written in C"),
        ("type A-.", "type A"),
        ("if (!ready)", "ready"),
        ("rated ★★★", "rated ★★"),
        ("SSO", "SSO ✓"),
        ("✗ SSO", "✓ SSO"),
        ("| SSO | ○ | ● |", "SSO ●"),
        ("| SSO | ✗ |", "SSO ●"),
        ("○ SSO", "● SSO"),
        ("it takes 3\u20135 days", "5 days"),
        ("type A\u2013.", "type A"),
        ("▼ 5% in May", "▲ 5% in May"),
        ("in non\u2013small cell lung cancer", "small cell lung cancer"),
        ("open 9am\u20135pm daily", "5pm daily"),
        ("wait 5 days\u201310 days", "10 days"),
        ("vom 3.-5. Mai", "5. Mai"),
        ("需要3天～5天", "5天"),
        ("it needs version 3.x", "needs version 3"),
        ("料金は1万5000円です", "5000円"),
        ("予算は5000万円です", "予算は5000"),
        ("ノンアルコールの飲み物", "アルコールの飲み物"),
        ("אי\u05beאפשר לשלם", "אפשר לשלם"),
        ("| SSO | ✓ |", "| SSO | - |"),
        ("| SSO | ✓ |", "| SSO | — |"),
        ("the test was +", "the test was -"),
        ("bugün %5 indirim", "5 indirim"),
    ],
)
def test_words_and_numbers_match_whole(text, quote):
    assert not contains(text, quote)


@pytest.mark.parametrize(
    "forms",
    [
        ["C", "C++", "C#", "C+", "C-", "C♭"],
        ["CD4", "CD4+", "CD4-"],
        [f"x {sign} y" for sign in OPERATORS.split()],
        ["x & y", "x | y", "x ^ y", "x && y"],
        ["x", "-x", "!x"],
        [f"SSO {sign}" for sign in ["", *"✓✗✅❌☐☑👍👎↑↓$€", "★★", "★★★"]],
        [f"SSO {sign}" for sign in "●○◐✓✗"],
    ],
)
def test_symbols_that_differ_never_match_each_other(forms):
    for quoted in forms:
        matching = [form for form in forms if contains(f"So it was {form} in all.", f"was {quoted} in all")]
        assert matching == [quoted]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("5%", "5 %"),
        ("5%", "５％"),
        ("5%", "**5**\\%"),
        ("$5", "$ 5"),
        ("<5", "< 5"),
        ("<=5", "≤ 5"),
        ("5 +/- 2", "5±2"),
        ("-5", "\u22125"),
        ("-5", "\u2212 5"),
        ("-5", "\u20135"),
        ("10-20", "10\u201320"),
        ("10-20", "10 - 20"),
        ("10-20", "10 -- 20"),
        ("10-20", "10 -20"),
        ("10-20", "10-\n20"),
        ("5%-10%", "5 % \u2013 10 %"),
        ("COVID-19", "COVID 19"),
        ("COVID-19", "COVID\u201119"),
        ("COVID-19", "COVID - 19"),
        ("this: 5 eggs", "this:\n- 5 eggs"),
        ("step 1, 5 eggs", "step 1\n* 5 eggs"),
        ("this: 5 eggs", "this:\n> 5 eggs"),
        ("p > 0.05", "p\n> 0.05"),
        ("30,000", "30000"),
        ("30,000", "30\u00a0000"),
        ("30 000", "30\u202f000"),
        ("1.5", "１．５"),
        ("1.5", "١٫٥"),
        ("0.05", "0·05"),
        ("30", "३०"),
        ("10²", "10^2"),
        ("5 m²", "5m2"),
        ("H₂O", "H2O"),
        ("2 min⁻¹", "2 min-1"),
        ("1½", "1 1/2"),
        ("1:5", "1 : 5"),
        ("[1,2,3]", "[1, 2, 3]"),
        ("2024 5", "2024 |\n|---|---|\n| 5"),
        ("2019. 5", "2019.\n\n5"),
        ("12 500", "12,500"),
        ("x != y", "x≠y"),
        ("x != y", "x =\u0338 y"),
        ("a -> b", "a → b"),
        ("C++", "`C++`"),
        ("C++", "C\\+\\+"),
        ("A-", "A\u2212"),
        ("SSO ✔", "| SSO | ✔\ufe0f |"),
        ("non-refundable", "non refundable"),
        ("e-mail", "email"),
        ("in- cluded", "included"),
        ("pre- and post-op", "pre and post op"),
        ("R&D", "R & D"),
        ("Acme® clay", "Acme clay"),
        ("a - b", "| a | b |"),
        ("a b c d e", "a\n## b\n> c\n+ d\n▪ e"),
        ("a b c", "a\n===\nb\n~~~~\nc"),
        ("a b", "a |\n+=====+===+\n| b"),
        ("fast, cheap, good", "fast ● cheap ▪ good"),
        ("fast\n- cheap\n- good", "fast ➢ cheap ➢ good"),
        ("fast\n* cheap", "fast * cheap"),
        ("London-Paris", "London\u2013Paris"),
        ("社長は西の窯", "社⻑は⻄の窯"),
        ("民、青、鬼、黄、歯、竜", "⺠、⻘、⻤、⻩、⻭、⻯"),
        ("车门见马", "⻋⻔⻅⻢"),
        ("一戸建ての黒", "\u2f00\u2f3e建ての\u2fca"),
    ],
)
def test_spacing_and_typography_do_not_matter(one, other):
    assert contains(f"So it was {one} in all.", f"was {other} in all")
    assert contains(f"So it was {other} in all.", f"was {one} in all")


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("It is 30. Then more.", "is 30"),
        ("It is 30, or more.", "is 30."),
        ("Bring:\n- 5 eggs", "5 eggs"),
        ("Bring 5 eggs", "- 5 eggs"),
        ("it costs $30 a month", "30 a month"),
        ("<td>5 days</td>", "5 days"),
        ("see docs\\notes.md", "notes.md"),
        ("截至2019，30人参加", "30人参加"),
        ("in 2019 500 came", "500 came"),
        ("the pre- and post-war years", "and post-war years"),
        ("with n=30 rats", "30 rats"),
        ("the company's policy", "the company"),
        ("l'eau est froide", "eau est froide"),
        ("It ends.Then it starts.", "Then it starts"),
        ("it—really—is", "really"),
        ("it--really--is", "really"),
        ("it is free\u2013unless you lose it", "it is free"),
        ("it is **free**\u2013unless you lose it", "unless you lose it"),
        ("Fast ● Cheap ● Good", "Cheap ●"),
        ("so count += 1 here", "+= 1 here"),
        ("written in **C++**.", "written in C++"),
        ("| SSO | ✓ | ✗ |", "SSO ✓"),
        ("type A-\nDonors are rare", "type A-"),
        ("type A-\nDonors are rare", "Donors are rare"),
        ("It is free—for now", "It is free —"),
        ("| SSO | - | ✓ |", "SSO | —"),
        ("Acme™ clay", "Acme"),
        ("un'altra cosa", "altra cosa"),
        ("환불됩니다.그리고 배송은 무료", "그리고 배송은 무료"),
        ("Είναι δωρεάν.Η αποστολή αργεί", "Είναι δωρεάν"),
        ("全30ページのサーバー一覧", "ページのサーバー"),
        ("the means are 0.5 -0.3", "means are 0.5"),
        ("Note: it is free", "> Note: it is free"),
        ("Returns are free", "-->\n\nReturns are free\n\n<!--"),
    ],
)
def test_a_quote_may_start_and_end_beside_punctuation(text, quote):
    assert contains(text, quote)


def passage(start, end):
    return " ".join(f"word{chr(97 + n // 26 % 26)}{chr(97 + n % 26)}" for n in range(start, end))


@pytest.mark.parametrize(
    ("quote", "hit", "met"),
    [
        ((0, 50), (1, 50), False),
        ((0, 51), (1, 51), True),
        ((0, 100), (40, 60), True),
        ((0, 100), (40, 59), False),
        ((0, 100), (50, 400), True),
        ((0, 100), (51, 400), False),
        ((0, 200), (170, 230), True),
        ((0, 200), (171, 231), False),
    ],
)
def test_a_long_quote_needs_half_of_the_shorter_and_twenty_words(quote, hit, met):
    assert contains(passage(*hit), passage(*quote)) is met


def test_a_long_quote_is_met_across_running_heads_and_slips():
    noisy = " [Annual report, page 12] ".join(passage(n, n + 9) for n in range(0, 100, 10))
    assert contains(passage(30, 70), noisy)


def test_a_repeated_phrase_counts_once():
    assert not contains(" ".join([passage(0, 10)] * 3), passage(0, 100))
    assert not contains(passage(0, 10), " ".join([passage(0, 10)] * 6))


def test_words_are_counted_as_a_person_counts_them():
    quote = f"it's 1.5 well-known {passage(0, 47)}"
    assert contains(quote, quote)
    assert not contains(passage(0, 47), quote)


def test_two_chinese_characters_are_one_word():
    text = "".join(chr(0x5000 + n) for n in range(200))
    assert not contains(text[:90], text[:100])
    assert contains(text[50:90], text)
    assert not contains(text[50:88], text)


def test_a_table_of_zeros_is_compared_without_trying_every_alignment():
    assert contains("0 " * 400, "0 " * 500)
    assert not contains("0." * 400, "0 " * 500)


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("Unzulässig ist das Parken vor dem Haus.", "zulässig ist das Parken vor dem Haus"),
        ("Es ilegal aparcar en esta calle de noche.", "legal aparcar en esta calle de noche"),
        ("Незаконно ставить машину на этой улице ночью.", "законно ставить машину на этой улице ночью"),
        ("Die Ware aus dem alten Lager ist wertlos.", "Die Ware aus dem alten Lager ist wert"),
        ("The ticket that you bought there is invalid.", "The ticket that you bought there is in"),
        (f"Female {passage(0, 30)}", f"male {passage(0, 30)}"),
    ],
)
def test_no_quote_starts_or_ends_inside_a_word_in_any_language(text, quote):
    only = Passage("a", text)
    assert not meets(only, Gold(quote=quote))
    assert not meets(only, Gold(quote=quote), Corpus([only]))


@pytest.mark.parametrize(
    ("quote", "texts"),
    [
        ("Pro plan: $20 per month", ["SSO is not part of the Pro plan.", "$20 per month buys extra storage."]),
        ("Premium members get free shipping", ["It is closed to premium members.", "Get free shipping over $50."]),
    ],
)
def test_two_whole_sentences_are_no_pieces_of_one(quote, texts):
    assert find(Gold(quote=quote), [Hit(id, text=text) for id, text in zip("ab", texts, strict=True)]).rank is None


def test_stray_pieces_do_not_stand_in_for_the_passage_that_has_the_quote():
    strays = [Passage("a", "30 days of paid leave", doc="hr"), Passage("b", "Report a new address within", doc="hr")]
    corpus = Corpus([*strays, Passage("c", "Return it within 30 days.", doc="returns")])
    assert find(Gold(quote="within 30 days"), strays, corpus).rank is None


def test_pieces_of_another_chunking_join_though_the_corpus_has_the_quote_whole():
    hits = [Hit("x", text="30 days."), Hit("y", text="Return it within")]
    assert find(Gold(quote="within 30 days"), hits, Corpus([Passage("c", "Return it within 30 days.")])).rank == 2


def test_a_title_is_not_the_end_of_a_path():
    assert not meets(Hit("a", doc="TCP/IP"), Gold(doc="IP"))
    assert not meets(Hit("handbook.md/intro"), Gold(doc="intro"))


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("> Returns are free > for members", "Returns are free for members"),
        ("Open Settings › Account", "Open Settings > Account"),
        ("the loss is $x$ squared", "the loss is x squared"),
    ],
)
def test_markup_inside_a_line_says_nothing(text, quote):
    assert contains(text, quote)
