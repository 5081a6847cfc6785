import ast
import json
from itertools import product

import pytest

from ascir_dump.model.ops import JULY, OPS
from tests.support import CORPUS, ROOT


def op_names_in(tree):
    """The strings that the code compares with some `.op`, or looks for among some `.ops`."""
    for part in ast.walk(tree):
        if isinstance(part, ast.Compare):
            sides = [part.left, *part.comparators]
            if any(isinstance(side, ast.Attribute) and side.attr in ("op", "ops") for side in sides):
                constants = (c for side in sides for c in getattr(side, "elts", [side]))
                yield from (c.value for c in constants if isinstance(c, ast.Constant) and str(c.value).isalnum())


def test_no_op_name_in_the_source_is_misspelt():
    used = {name for path in (ROOT / "ascir_dump").rglob("*.py") for name in op_names_in(ast.parse(path.read_text()))}
    assert {"Load", "VectorFunc"} <= used <= {*OPS, "getitem"}  # which is an op of the FX graph


def test_every_record_spells_out():
    assert OPS["Where"].accepted["2201"] == [{"m": ["u8"], "a": ["f16", "f32", "i16", "i32", "i64"]}]
    assert all(op.accepted.keys() == op.dtypes.keys() for op in OPS.values())


@pytest.mark.skipif(not CORPUS.is_dir(), reason="../shared is not here")
def test_the_dtypes_are_the_compilers():
    for arch, table in json.loads((CORPUS.parent / "dtypes.json").read_text())["arch"].items():
        assert {name for name, op in JULY.items() if arch in op.accepted} - {"VectorFunc"} == table.keys()
        for name, entry in table.items():
            letters = list(dict.fromkeys((entry["inputs"] + entry["outputs"]).replace("*", "")))
            theirs = (
                [entry["each"]] if "each" in entry else [{k: [v] for k, v in c.items()} for c in entry["combinations"]]
            )
            ours = {combo for a in JULY[name].accepted[arch] for combo in product(*a.values())}
            if name == "ArgMaxMultiRPhase2":  # a later chip gives its index a dtype of its own
                ours = {(value, index) for value, index, result in ours if index == result}
            unchecked = {("i64",)} if name == "Broadcast" else set()
            assert ours == {combo for a in theirs for combo in product(*map(a.get, letters))} | unchecked, name
