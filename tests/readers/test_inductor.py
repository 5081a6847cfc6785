"""The parts of PyTorch's files that only show in odd input: a damaged FX fragment, and a wrapper with many routes."""

from contextlib import suppress

from ascir_dump.errors import InputError
from ascir_dump.readers import read_text
from ascir_dump.readers.inductor.artifacts import Artifact
from ascir_dump.readers.inductor.loop_ir import read_docstrings
from ascir_dump.readers.inductor.wrapper import read_wrapper
from tests.support import DATA

CONCAT = next((DATA / "torch_npu" / "cat_halves").glob("autofused_cat*/asc_graph.py")).read_text()


def steps_of(script):
    return read_docstrings(read_text(script)[0].loop_ir, "asc_graph.py").steps


def test_a_concat_with_an_operand_that_is_no_node_is_no_crash():
    with suppress(InputError):
        steps_of(CONCAT.replace("[%slice_1, %slice_2]", "[%slice_1, []]"))


def test_a_concat_of_slices_of_an_empty_tensor_is_read():
    assert steps_of(CONCAT.replace('%sigmoid : Tensor "f32[4, 12]', '%sigmoid : Tensor "f32[4, 0]'))


def test_the_routes_of_a_wrapper_come_in_the_order_of_its_functions():
    names = "abcdef"
    launchers = "".join(f'extern "C" int {name}1(void *x) {{\n launch(n, stream, x, ws, t);\n}}\n' for name in names)
    calls = "".join(f" {name}1({name});\n" for name in names)
    text = f'{launchers}extern "C" int wrapper({", ".join(names)}) {{\n{calls}}}\n'
    routes = read_wrapper({"cpp_wrapper": Artifact(text, 1)}).routes
    assert [route.pointers for route in routes] == [(position,) for position in range(6)]
