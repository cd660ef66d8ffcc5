"""The flags by which a command is told how to read cases of another shape."""

import argparse
from collections.abc import Callable
from typing import Any

from ..readers.mapping.field_map import fields_from_flags, grades_from_flags
from ..settings.converters import parse_passed


def add_map_arguments(argument: Callable[..., object]) -> None:
    """Add --field, --grade and --pass. Each is also taken as pytest spells it, since a message may be pytest's."""
    for name, dest, metavar, help in (
        ("field", "field", "OURS=THEIRS", "where the file keeps one of our fields, such as doc=sources.file"),
        ("grade", "grade", "WORD=N", "the grade that a word stands for, such as Exact=2"),
        ("pass", "passed", "FIELD", "a field of the cases that the retriever gets, such as tenant"),
    ):
        flags = (f"--{name}", f"--rag-{name}")
        argument(*flags, dest=dest, action="append", default=[], metavar=metavar, help=f"{help}; repeatable")


def map_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that those flags give."""
    return {
        "fields": fields_from_flags(args.field, "--field"),
        "grades": grades_from_flags(args.grade, "--grade"),
        "passed": parse_passed(args.passed, "--pass"),
    }
