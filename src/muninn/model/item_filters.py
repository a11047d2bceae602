"""Filters on an item's value, with the meaning that LangGraph gives them."""

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from muninn.model.errors import InvalidInput

Test = Callable[[Any], bool]


def _in_order(compare: Callable[[Any, Any], bool], value: Any, operand: Any) -> bool:
    """As numbers if both can be read so, else as text if both are. Other values are in no order."""
    if isinstance(value, int | float) and isinstance(operand, int | float):
        return compare(value, operand)
    with suppress(TypeError, ValueError, OverflowError):
        return compare(float(value), float(operand))
    return isinstance(value, str) and isinstance(operand, str) and compare(value, operand)


_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": partial(_in_order, operator.gt),
    "$gte": partial(_in_order, operator.ge),
    "$lt": partial(_in_order, operator.lt),
    "$lte": partial(_in_order, operator.le),
}


def fields_test(wanted: dict[str, Any]) -> Test:
    """A field that is missing counts as null."""
    tests = {name: _test(each) for name, each in wanted.items()}
    return lambda value: (
        isinstance(value, dict) and all(test(value.get(name)) for name, test in tests.items())
    )


def _test(wanted: Any) -> Test:
    if isinstance(wanted, list):
        tests = [*map(_test, wanted)]
        return lambda value: (
            isinstance(value, list)
            and len(value) == len(tests)
            and all(test(each) for test, each in zip(tests, value, strict=True))
        )
    if not isinstance(wanted, dict):
        return lambda value: bool(value == wanted)
    if not any(name.startswith("$") for name in wanted):
        return fields_test(wanted)
    for name in wanted.keys() - _OPERATORS.keys():
        raise InvalidInput(f"filter: {name[:60]!r} is not an operator. Choose from: {', '.join(_OPERATORS)}.")
    return lambda value: all(_OPERATORS[name](value, operand) for name, operand in wanted.items())
