"""Size expressions: parsed, evaluated exactly, and compared with three outcomes."""

from ascir_dump.expr.formula import ONE, UNKNOWN, ZERO, Formula, Number, const, product, total
from ascir_dump.expr.functions import ceiling, evaluate, floor, maximum, minimum, modulo, substitute, symbol, unrounded
from ascir_dump.expr.proof import at_most, equal
from ascir_dump.expr.size import Bindings, Expr, ExprError, parse

__all__ = ["ONE", "UNKNOWN", "ZERO", "Formula", "Number", "const", "product", "total"]
__all__ += ["ceiling", "evaluate", "floor", "maximum", "minimum", "modulo", "substitute", "symbol", "unrounded"]
__all__ += ["Bindings", "Expr", "ExprError", "at_most", "equal", "parse"]
