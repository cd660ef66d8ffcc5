"""Holds the JSON report of today's run to the one that an earlier release stored.

Messages, intervals, the cost in calls and the findings of health checks may be corrected by a later release, so only
their form is held. Fields, checks and mutants may be added.
"""

import json

import pytest

FORM_ONLY = frozenset({"message", "intervals", "interval", "p", "p_corrected", "probes", "searches", "notes"})


def read_json(path):
    return json.loads(path.read_text())


def assert_kept(old, new, place="report", form_only=FORM_ONLY):
    """Every field of the old JSON is in the new, with the same value or, under a key of `form_only`, the same type."""
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), place
        for key, value in old.items():
            if key in form_only:
                assert type(new[key]) is type(value), f"{place}.{key}"
            else:
                assert_kept(value, new[key], f"{place}.{key}", form_only)
    elif isinstance(old, list):
        assert len(new) == len(old), place
        for number, value in enumerate(old):
            assert_kept(value, new[number], f"{place}[{number}]", form_only)
    elif isinstance(old, float):
        assert new == pytest.approx(old, abs=1e-9), place
    else:
        assert new == old, place


def assert_same_report(old_file, new_file):
    """A new run of a suite found what the stored report says."""
    old, new = read_json(old_file), read_json(new_file)
    new_checks = {(check["kind"], check["name"]): check for check in new["checks"]}
    for check in old.pop("checks"):
        kind, name = check["kind"], check["name"]
        assert (kind, name) in new_checks
        if kind != "health":
            assert_kept(check, new_checks[kind, name], f"{kind}[{name}]")
    new_mutants = {(mutant["name"], mutant["part"]): mutant for mutant in new["mutants"]}
    for mutant in old.pop("mutants", []):
        assert_kept(mutant, new_mutants[mutant["name"], mutant["part"]], mutant["name"], form_only={"gate"})
    assert_kept(old, new)


def lost_cases(report_file):
    """The ids of the cases that lost gold, or stopped abstaining, against the baseline."""
    lost = set()
    for check in read_json(report_file)["checks"]:
        if check["kind"] == "baseline":
            lost.update(check.get("lost", []), check.get("abstention", {}).get("lost", []))
    return lost
