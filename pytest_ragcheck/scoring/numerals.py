"""What the signs beside a number say. Folding drops punctuation, but 1.5 is not 15, and -5 is not 5."""

import re
import unicodedata
from dataclasses import dataclass

import regex

from ..text.folding import word_count

MINUS = "\u2212"

_RAISED = re.compile("[⁺⁻]?[⁰¹²³⁴-⁹]+")
_LOWERED = re.compile("(?<=[0-9])(?=[₀-₉])")
# Fractions and circled numbers, whose digits would run into those beside them.
_SET_APART = re.compile("[¼-¾⅐-⅞①-⒛]")
_FIXED_SPACE = re.compile(r"(?<=\d)[\u00a0\u2007\u2009\u202f](?=\d{3}(?!\d))")
_LIST_COMMA = re.compile(r"(?<=[0-9])\uff0c(?![0-9]{3}(?![0-9]))")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_PLAIN_SIGNS = {
    **dict.fromkeys("\u2010\u2011\u2012\u2013", "-"),
    **dict.fromkeys("\u2014\u2015", "--"),
    **dict.fromkeys("\u2044\u2215", "/"),
    **dict.fromkeys("≤≦⩽", "<="),
    **dict.fromkeys("≥≧⩾", ">="),
    "\u2019": "'",
    "\u2236": ":",
    "\u301c": "~",
    "\u066a": "%",
    "\u066b": ".",
    "\u066c": ",",
}
_FANCY_SIGN = re.compile(f"[{''.join(_PLAIN_SIGNS)}]")

_RUN_BEFORE = re.compile(r"[0-9][0-9.,]*\Z")
_RUN_AFTER = re.compile(r"[0-9.,]*[0-9]")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}(\.[0-9]+)?")
_DECIMAL_COMMA = re.compile(r"([0-9]+|[0-9]{1,3}(\.[0-9]{3})+),[0-9]+")
_GROUP_BEFORE = re.compile(r"(?<![0-9a-z.,])[0-9]{1,3}\Z")
_GROUP_AFTER = re.compile(r"[0-9]{3}(?![0-9])")
_FRACTION = re.compile(r"[1-9]/[0-9]{1,2}(?![0-9/])")
_DATE = re.compile(r"[0-9]+/[0-9]+/[0-9]+|[0-9]{4}/[0-9]+|[0-9]{1,2}/(19|20)[0-9]{2}")
_SLASHED_BEFORE = re.compile(r"[0-9/]+\Z")
_SLASHED_AFTER = re.compile(r"[0-9/]+")
_EXPONENT = re.compile(r"(?<![a-z0-9])[0-9]+e\Z")

_DASHES = re.compile(f"[-{MINUS}]+|~")
_SIGNED = regex.compile(rf"[-{MINUS}](?=(\p{{Sc}} ?)?\.?\Z)")
_OPENS_A_NUMBER = regex.compile(r"""[\s(\[{<>=~≈,;:/|*_`"'“‘«、。\p{Sc}]""")
_LINE_MARKUP = re.compile(r"\n[ \t]*(?:(?:>+|[-+*])[ \t]+)+")
_RULE = re.compile(r"(?<=[\n|]):? ?-{3,}")
_ARROW = re.compile(r"-+>|=>|<-+(?=\s)")
_SIGN = regex.compile(r"[<>!]=|[<>%‰±\p{Sc}]")


@dataclass(frozen=True, slots=True)
class Gap:
    """What the characters between two words say of the numbers beside them. Some can be read in several ways."""

    readings: frozenset[str]
    # Whether the digits on both sides are one number, at which no quote starts or ends.
    inside_number: bool = False

    def agrees_with(self, other: "Gap") -> bool:
        """Whether the two can be read alike."""
        return not self.readings.isdisjoint(other.readings)

    def can_open(self, opening: "Gap") -> bool:
        """Whether a quote that opens so can start here, without leaving a minus sign or a point behind."""
        if self.inside_number:
            return False
        left_out = []
        for reading in self.readings:
            for quoted in opening.readings:
                if reading.endswith(quoted):
                    left_out.append(reading.removesuffix(quoted))
        return bool(left_out) and not any(MINUS in signs or "." in signs for signs in left_out)

    def can_close(self, closing: "Gap") -> bool:
        """Whether a quote that closes so can end here, without leaving a per cent sign behind."""
        if self.inside_number:
            return False
        for reading in self.readings:
            for quoted in closing.readings:
                if reading.startswith(quoted) and not reading.removeprefix(quoted).startswith(("%", "‰")):
                    return True
        return False


SILENT = Gap(frozenset({""}))


def keep_apart(text: str) -> str:
    """Before Unicode folding: the text with the distinctions spelt out that folding would lose, as 10² to 102."""
    text = _RAISED.sub(r"^\g<0>", text)
    text = _LOWERED.sub("_", text)
    text = _SET_APART.sub(r" \g<0> ", text)
    text = _FIXED_SPACE.sub("'", text)
    text = _LIST_COMMA.sub(", ", text)
    return text.replace("≠", "!=")


def in_ascii(text: str) -> str:
    """After Unicode folding: the text with its digits and their signs in one form."""
    text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), text)
    return _FANCY_SIGN.sub(lambda sign: _PLAIN_SIGNS[sign[0]], text)


def read_gap(before: str, gap: str, after: str) -> Gap:
    """What a gap says, given some of the folded text on each side of it."""
    follows_digit = before[-1:].isdigit()
    leads_digit = after[:1].isdigit()
    if not follows_digit and not leads_digit:
        return SILENT
    # Markdown's escapes.
    gap = gap.replace("\\", "")
    if follows_digit and leads_digit:
        separator = _separator(before, gap, after)
        if separator is not None:
            return separator
    elif gap in ("-", MINUS) and _EXPONENT.search(before):
        return _gap(MINUS, inside_number=True)

    readings = set()
    # At the start of a line, > and - may be Markdown's, or a line break may have fallen before them.
    for form in {gap, _LINE_MARKUP.sub("\n", gap)}:
        for signs in _signs(before, form, follows_digit, leads_digit):
            if not signs and follows_digit and leads_digit:
                signs = " "
            readings.add(signs)
    return Gap(frozenset(readings))


def _gap(*readings: str, inside_number: bool = False) -> Gap:
    return Gap(frozenset(readings), inside_number)


def _separator(before: str, gap: str, after: str) -> Gap | None:
    """The gap between two digits, if it is one that numbers are written with."""
    sign = gap.strip()
    if gap in (".", "·"):
        return _gap(".", inside_number=True)
    if gap == ",":
        return _comma(_found(_RUN_BEFORE.search(before)) + "," + _found(_RUN_AFTER.match(after)))
    if gap in (" ", "'") and _GROUP_BEFORE.search(before) and _GROUP_AFTER.match(after):
        # "5 100" may be two numbers, and "5 000" is not.
        return _gap("", " ", inside_number=gap == "'" or after[0] == "0")
    if not gap.strip(" ") and _FRACTION.match(after) and _GROUP_BEFORE.search(before):
        return _gap(" ", inside_number=True)
    if gap == ": ":
        return _gap(":", " ")
    if sign == ":":
        return _gap(":", inside_number=gap == sign)
    if sign == "/":
        whole = _found(_SLASHED_BEFORE.search(before)) + "/" + _found(_SLASHED_AFTER.match(after))
        return _gap("/", inside_number=gap == sign and not _DATE.fullmatch(whole))
    if sign in ("^", "^+"):
        return _gap("^", inside_number=gap == sign)
    if sign in ("^-", f"^{MINUS}"):
        return _gap(f"^{MINUS}", inside_number=True)
    if sign == "\u00d7" or gap in ("*", " * "):
        return _gap("*")
    return None


def _found(match: re.Match[str] | None) -> str:
    if match is None:
        return ""
    return match[0]


def _comma(digits: str) -> Gap:
    if _THOUSANDS.fullmatch(digits):
        return _gap("", ",", inside_number=True)
    if _DECIMAL_COMMA.fullmatch(digits):
        return _gap(",", inside_number=True)
    # A list, such as 1,2,3.
    return _gap(",", " ")


def _signs(before: str, gap: str, follows_digit: bool, leads_digit: bool) -> list[str]:
    """The signs in a gap that bear on a number, in each way that its dashes can be read."""
    gap = _RULE.sub(" ", gap)
    gap = _ARROW.sub(" ", gap.replace("+/-", "±").replace(f"+/{MINUS}", "±"))
    signs = "".join(_SIGN.findall(gap))
    if follows_digit and "+" in gap:
        signs += "+"
    if not leads_digit:
        return [signs]
    point = ""
    if gap.endswith(".") and (_opens_number(before, gap[:-1]) or gap[-2:-1] in ("-", MINUS)):
        point = "."
    return [signs + dashes + point for dashes in _dashes(before, gap, follows_digit)]


def _dashes(before: str, gap: str, follows_digit: bool) -> list[str]:
    """How the dashes before a digit can be read: as a minus sign, as the dash of a range, or as nothing."""
    signed = _SIGNED.search(gap)
    if signed and _opens_number(before, gap[: signed.start()]):
        lead = gap[: signed.start()]
        if follows_digit and _DASHES.search(lead):
            return [f"-{MINUS}"]
        if follows_digit and not lead.strip(" \n\t%"):
            # "10 -20" is a range, or two numbers.
            return ["-", MINUS]
        return [MINUS]
    if follows_digit and _DASHES.search(gap):
        return ["-"]
    if gap.endswith(f" {MINUS} ") or (not before and gap == f"{MINUS} "):
        return ["", MINUS]
    return [""]


def _opens_number(before: str, lead: str) -> bool:
    """Whether a dash or a point after these characters belongs to the next number. In COVID-19 it does not."""
    if lead:
        return bool(_OPENS_A_NUMBER.match(lead[-1]))
    # Scripts without spaces have none before a sign.
    return not before or word_count(before[-1]) < 1
