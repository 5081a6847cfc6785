"""Spell a computed size the way the compiler prints it: bracketed, with operands sorted as strings."""

from ascir_dump.expr.formula import Atom, Formula, Monomial, Number


def spell(formula: Formula) -> str:
    if formula.value is not None:
        return _number(formula.value)
    terms = list(formula.terms.items())
    if len(terms) == 1:
        return _product(*terms[0])
    added = sorted(_product(m, c) for m, c in terms if c > 0 or not m)
    subtracted = sorted(_product(m, -c) for m, c in terms if c < 0 and m)
    return f"({' + '.join(added)}{''.join(f' - {term}' for term in subtracted)})"


def _number(value: Number) -> str:
    return str(value) if value.denominator == 1 else f"Rational({value.numerator} , {value.denominator})"


def _product(monomial: Monomial, c: Number) -> str:
    above = [_atom(atom) for atom, power in monomial for _ in range(power)]
    below = [_atom(atom) for atom, power in monomial for _ in range(-power)]
    if c != 1 or not above:
        above.append(_number(c))
    if below:
        return f"({' * '.join(sorted(above))} / ({' * '.join(sorted(below))}))"
    return above[0] if len(above) == 1 else f"({' * '.join(sorted(above))})"


def _atom(atom: Atom) -> str:
    args = [spell(arg) for arg in atom.args]
    while len(args) > 2 and atom.name in ("Max", "Min"):
        args[:2] = [f"{atom.name}({args[0]}, {args[1]})"]
    return f"{atom.name}({', '.join(args)})" if args else atom.name
