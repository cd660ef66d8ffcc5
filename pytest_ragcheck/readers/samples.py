"""The samples of Ragas and LlamaIndex as records of cases, also after a trip through pandas."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..errors import InputError, InputWarning, Problems
from ..text.wording import count, first_few
from .cases import GOLD_KEYS, parse_case
from .cells import cell_list, is_list_of_texts
from .sheet_gold import quote_gold
from .values import Fields, as_list

Records = Iterable[tuple[int, Any]]

_CONTEXTS = "reference_contexts"
_CONTEXT_IDS = "reference_context_ids"
SAMPLE_KEYS = (_CONTEXTS, _CONTEXT_IDS)


def sample_records(samples: Records, name: str, problems: Problems) -> Iterator[tuple[int, Any]]:
    """Each sample with its gold."""
    records = []
    is_generated = False
    for line, sample in samples:
        try:
            records.append((line, _with_gold(sample)))
            is_generated |= Fields(sample).has(*SAMPLE_KEYS)
        except InputError as error:
            problems.add(f"{name}:{line}", error)
    if is_generated:
        return with_repeats_numbered(records, name, problems)
    return iter(records)


def with_repeats_numbered(
    records: Records, name: str, problems: Problems, passed: Sequence[str] = ()
) -> Iterator[tuple[int, Any]]:
    """A generator may ask one question twice. Where it has no id, it is a case of its own each time."""
    times_asked: Counter[str] = Counter()
    repeats = []
    for line, record in records:
        try:
            if Fields(record).take("id", "_id") is None:
                id = parse_case(record, passed=passed).id
                times_asked[id] += 1
                if times_asked[id] > 1:
                    record = _with_id(record, f"{id}-{times_asked[id]}")
                    repeats.append(line)
        except InputError as error:
            problems.add(f"{name}:{line}", error)
        else:
            yield line, record
    if repeats:
        where = f"{count(len(repeats), 'sample')} (line {first_few(repeats)})"
        found = f"{name}: an earlier question is asked again in {where}"
        warnings.warn(f"{found}; each is a case, with an id that ends in -2, -3 and so on", InputWarning, stacklevel=1)


def _with_gold(sample: object) -> dict[str, Any]:
    """Where a sample has no ids, its reference contexts become quote gold."""
    fields = Fields(sample)
    contexts = fields.take(_CONTEXTS)
    ids = fields.take(_CONTEXT_IDS)
    # A list that pandas read from CSV is text, and is saved again as text.
    if isinstance(ids, str) and ids.startswith("[") and ids.endswith("]"):
        ids = cell_list(ids)
    gold = fields.take(*GOLD_KEYS) or ids
    if not gold:
        if isinstance(contexts, str) and is_list_of_texts(contexts):
            contexts = cell_list(contexts)
        gold = quote_gold(as_list(contexts))
    return fields.rest() | {"gold": gold}


def _with_id(record: dict[str, Any], id: str) -> dict[str, Any]:
    fields = Fields(record)
    # It may be there, and blank.
    fields.take("id", "_id")
    return fields.rest() | {"id": id}
