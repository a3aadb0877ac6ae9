"""A topology's named parameters: `$name` references, and arithmetic with units on them."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from aisim_gui.spec.core.errors import quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import UNITS, in_unit, split_quantity

Parameters = Mapping[str, Any]

MAX_EXPRESSION_LENGTH = 200
_REFERENCE = re.compile(r"\$([^\W\d]\w*)")
_TRAILING_UNIT = re.compile(r"(.*[\w)])\s+([^\W\d_][\w/]*)")
# Names and free text are never expressions, so a dollar sign in these keys is literal.
_TEXT_KEYS = frozenset({"src", "dst", "among", "id", "note"})
_OPERATIONS: dict[type[ast.operator], Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}


def substituted(record: Record, parameters: Parameters) -> Record:
    """Return the record with its expressions evaluated. Nested mappings are left for their own readers."""
    return record.holding(
        (key, value if key in _TEXT_KEYS else _value_of(record, key, parameters)) for key, value in record.items()
    )


def declared(record: Record, outer: Parameters, given: Parameters) -> Parameters:
    """Evaluate the parameters that `record` declares, and return them together with the `outer` parameters.

    A parameter may use the parameters declared before it. A value in `given` replaces the declared default.
    """
    parameters = dict(outer)
    for name in record:
        if not _REFERENCE.fullmatch(f"${name}"):
            raise record.error(name, "is not a valid name; use letters, digits and _, and do not start with a digit")
        parameters[name] = given[name] if name in given else _value_of(record, name, parameters)
    return parameters


def mentions(value: object, names: Mapping[str, Any]) -> bool:
    """Tell whether a value, or any value nested in it, refers to one of these parameters."""
    if isinstance(value, dict | list):
        return any(mentions(inner, names) for inner in (value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and "$" in value and any(name in names for name in _REFERENCE.findall(value))


def _value_of(record: Record, key: str, parameters: Parameters) -> Any:
    try:
        return _evaluate(record[key], parameters)
    except ValueError as error:
        raise record.error(key, str(error)) from None


def _evaluate(value: Any, parameters: Parameters) -> Any:
    if isinstance(value, list):
        items = [_evaluate(inner, parameters) for inner in value]
        # No key accepts nested lists. Also, a chain of parameters such as `b: [$a, $a]` would grow exponentially.
        if any(isinstance(item, list) for item in items):
            raise ValueError("a list cannot hold another list")
        return items
    if not isinstance(value, str) or "$" not in value:
        return value
    for name in _REFERENCE.findall(value):
        if name not in parameters:
            raise ValueError(f"no parameter is called {quoted(name)}" + suggestion(name, parameters))
    if whole := _REFERENCE.fullmatch(value.strip()):
        return parameters[whole[1]]
    if len(value) > MAX_EXPRESSION_LENGTH:
        raise ValueError(
            f"an expression is limited to {MAX_EXPRESSION_LENGTH} characters; move part of it into a parameter"
        )
    with_unit = _TRAILING_UNIT.fullmatch(value)
    text, written_unit = with_unit.groups() if with_unit else (value, "")
    try:
        # The prefix keeps a parameter called `in` or `lambda` from being read as a keyword.
        number, unit = _evaluate_term(ast.parse(_REFERENCE.sub(r"p_\1", text).strip(), mode="eval").body, parameters)
    except (SyntaxError, KeyError):
        raise ValueError(f"cannot work out {quoted(value)}; use $names, numbers, + - * / // % and brackets") from None
    except ArithmeticError:
        raise ValueError(f"{quoted(value)} divides by zero, or is too large") from None
    if unit and written_unit:
        raise ValueError(
            f"{quoted(value)} is already in {unit}, so it cannot also be in {written_unit}; remove the unit"
        )
    return f"{number} {unit or written_unit}".strip()


def _evaluate_term(term: ast.expr, parameters: Parameters) -> tuple[Decimal, str]:
    match term:
        case ast.Constant(value=int() | float() as number):
            return split_quantity(number)
        case ast.Name(id=name) if name.startswith("p_"):
            return split_quantity(parameters[name.removeprefix("p_")])
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            magnitude, unit = _evaluate_term(operand, parameters)
            return -magnitude, unit
        case ast.BinOp(left=left, op=operation, right=right):
            return _apply_operation(_evaluate_term(left, parameters), operation, _evaluate_term(right, parameters))
    raise SyntaxError


def _apply_operation(
    left: tuple[Decimal, str], operation: ast.operator, right: tuple[Decimal, str]
) -> tuple[Decimal, str]:
    (a, a_unit), (b, b_unit) = left, right
    apply = _OPERATIONS[type(operation)]
    multiplies, divides = isinstance(operation, ast.Mult), isinstance(operation, ast.Div | ast.FloorDiv)
    if not (a_unit or b_unit) or (multiplies and not (a_unit and b_unit)) or (divides and not b_unit):
        return apply(a, b), a_unit or b_unit
    if a_unit in UNITS and b_unit and not multiplies:
        return apply(a, in_unit(f"{b} {b_unit}", a_unit)), "" if divides else a_unit
    raise ValueError(f"cannot combine {a_unit or 'a plain number'} with {b_unit or 'a plain number'} in this way")
