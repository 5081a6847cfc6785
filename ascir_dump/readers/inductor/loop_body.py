"""The `class opN_loop_body` of a scheduler node: its loops, its indexes, and the steps that compute one element."""

import ast
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from ascir_dump import limits
from ascir_dump.errors import InputError
from ascir_dump.readers.inductor.index import Index, dtype_of, index_of
from ascir_dump.readers.positions import parse_python

OTHER_NAMES = {
    "log": "Ln",
    "mod": "Fmod",
    "identity": "Nop",
    "and": "BitwiseAnd",
    "or": "BitwiseOr",
    "bitwiseleftshift": "LShift",
    "bitwiserightshift": "RShift",
    "mulrn": "Mul",
    "divrn": "TrueDiv",
    "inttruediv": "TrueDiv",
    "gammainc": "Igamma",
    "gammaincc": "Igammac",
    "i0": "ModifiedBesselI0",
    "i1": "ModifiedBesselI1",
}
"""The ops that the inductor calls by another name, which is spelled here without its underscores."""
_NUMBERS = {"inf": math.inf, "nan": math.nan}
_WITH_A_NAME = ("load", "store", "store_reduction", "masked_subblock")


@dataclass(frozen=True)
class Result:
    """The result of an earlier step."""

    name: str


class Step(NamedTuple):
    result: str
    method: str
    """One of the inductor's `ops`, or one of get_index, set_indirect, masked_subblock and getitem."""
    arguments: tuple[Any, ...]
    """Results, literals, dtypes by our names, and tuples of these. Those given by keyword come last."""
    line: int


class Block(NamedTuple):
    steps: list[Step]
    returns: Any


@dataclass(frozen=True)
class LoopBody:
    ranges: dict[str, Index]
    indexes: dict[str, Index]
    blocks: dict[str, Block]
    """The block `body`, and those that it runs under a mask."""

    def steps(self, block: str = "body", inside: tuple[str, ...] = ()) -> list[Step]:
        """Lists the steps as they run. The steps of a masked block come before the step that calls it."""
        found = []
        for step in self.blocks[block].steps:
            if step.method == "masked_subblock":
                inner = step.arguments[0]
                if inner not in self.blocks or inner in inside:
                    raise InputError(f"{inner} is missing, or calls itself", step.line)
                found += self.steps(inner, (*inside, inner))
            found.append(step)
            if len(found) > limits.LOOP_STEPS or len(inside) > limits.EXPR_DEPTH:
                raise InputError(f"the loop body has more than the limit of {limits.LOOP_STEPS:,} steps", step.line)
        return found


def read_loop_body(text: str, line: int) -> LoopBody:
    body = LoopBody({}, {}, {})
    definition = parse_python(text, line).body[0]
    assert isinstance(definition, ast.ClassDef)
    for statement in definition.body:
        match statement:
            case ast.Assign([ast.Name("var_ranges")], ast.Dict(variables, sizes)) if len(sizes) <= limits.LOOP_RANK:
                body.ranges.update((index_of(v).text, index_of(n)) for v, n in zip(variables, sizes, strict=True) if v)
            case ast.Assign([ast.Name(name)], value) if name != "var_ranges":
                body.indexes[name] = index_of(value)
            case ast.FunctionDef(name, _, [*statements, ast.Return(returns)]):
                steps = [_step(step, line + step.lineno - 1) for step in statements]
                body.blocks[name] = Block(steps, returns and _argument(returns, line + returns.lineno - 1))
            case _:
                raise InputError("this part of the loop body is cut off or unexpected", line + statement.lineno - 1)
    if "body" not in body.blocks:
        raise InputError("the loop body is cut off", line)
    return body


def _step(statement: ast.stmt, line: int) -> Step:
    match statement:
        case ast.Assign([ast.Name(result)], ast.Subscript(items, position)):
            return Step(result, "getitem", (_argument(items, line), _argument(position, line)), line)
        case ast.Assign([ast.Name(result)], ast.Call(ast.Attribute(ast.Name(owner), op), given, named)):
            arguments = tuple(_argument(code, line) for code in (*given, *(keyword.value for keyword in named)))
            method = op.rstrip("0123456789") if owner == "self" else op
            if method != op and method in ("set_indirect", "masked_subblock"):
                arguments = (op.removeprefix("set_"), *arguments)
            if method not in _WITH_A_NAME or (arguments and isinstance(arguments[0], str)):
                return Step(result, method, arguments, line)
    raise InputError("unexpected line in a loop body", line)


def _argument(code: ast.expr, line: int) -> Any:
    match code:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return _NUMBERS.get(name, Result(name))
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float()) | ast.Name("inf" | "nan") as number):
            return -_argument(number, line)
        case ast.Tuple(parts) | ast.List(parts):
            return tuple(_argument(part, line) for part in parts)
    if dtype := dtype_of(code):
        return dtype
    raise InputError("unexpected argument in a loop body", line)
