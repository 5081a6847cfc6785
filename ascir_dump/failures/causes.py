"""Every message of a failed compile that we know, with its true cause, the nodes to suspect, and a way out.

These do not prove that a compile fails, as a rule does. They are asked only once it has.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.memory.fit import whole_rows
from ascir_dump.failures.record import Phase

Suspects = Callable[[Facts, str], list[int]]
"""From a graph and the message's text. The likeliest first."""


def of_op(*names: str) -> Suspects:
    return lambda facts, _: list(facts.of_op(*names))


def op_in_message(facts: Facts, text: str) -> list[int]:
    op = re.search(r"ir type:\[?(\w+)|ASCIR\((\w+)\)|has no attribute '(\w+)'", text)
    return list(facts.of_op(*op.groups(""))) if op else []


def reduces(facts: Facts, _: str) -> list[int]:
    return list(facts.of_kind("reduce"))


def row_keepers(facts: Facts, text: str) -> list[int]:
    return [row.node for row in whole_rows(facts)] or reduces(facts, text)


def unused(facts: Facts, _: str) -> list[int]:
    return [index for index in facts.unread if facts.nodes[index].kind not in ("buffer", "store")]


def scalars_of_two_shapes(facts: Facts, text: str) -> list[int]:
    """Those that feed the node which the message names."""

    def shapes(index: int) -> set[object]:
        readers = [facts.nodes[reader] for reader in facts.flow.consumers(index)]
        if not any(reader.name in text for reader in readers):
            return set()
        return {y.repeats for reader in readers if reader.op != "Broadcast" for y in reader.outputs}

    return [index for index in facts.of_op("Scalar", "ScalarData") if len(shapes(index)) > 1]


def casts_of_scalars(facts: Facts, _: str) -> list[int]:
    found = []
    for cast in facts.of_op("Cast"):
        above = {facts.nodes[index].op for index in facts.flow.upstream([cast])}
        if above & {"Scalar", "ScalarData"} and above <= {"Cast", "Scalar", "ScalarData"}:
            found.append(cast)
    return found[::-1]


def shared_with_cube(facts: Facts, _: str) -> list[int]:
    def reads_as_cube(index: int) -> set[bool]:
        readers = facts.flow.consumers(index)
        loaded = [i for reader in readers if facts.nodes[reader].kind == "load" for i in facts.flow.consumers(reader)]
        return {facts.nodes[i].kind == "cube" for i in (*readers, *loaded) if facts.nodes[i].kind != "load"}

    return [index for index in facts.of_op("Data") if len(reads_as_cube(index)) == 2]


def later_means(facts: Facts, _: str) -> list[int]:
    """Those that follow another reduce, or else all."""
    means, others = list(facts.of_op("Mean")), set(facts.of_kind("reduce"))
    return [mean for mean in means if len(facts.flow.upstream([mean]) & others) > 1] or means


def cast_arguments(facts: Facts, _: str) -> list[int]:
    arguments = facts.of_op("ScalarData")
    return [i for i in arguments if any(facts.nodes[reader].op == "Cast" for reader in facts.flow.consumers(i))]


def spelled_scalars(facts: Facts, text: str) -> list[int]:
    """Those whose value has the name that the C++ compiler misses."""
    name = re.search(r"['‘](\w+)['’]", text)
    values = {index: str(node.attrs.get("value")) for index, node in facts.of_op("Scalar").items()}
    return [index for index, value in values.items() if name and name[1] in re.findall(r"\w+", value)]


def readers_of_bare_operands(facts: Facts, _: str) -> list[int]:
    """The ops that go by their operand's shape, where no Load or Broadcast has given it one."""
    shaped = facts.of_kind("concat", "transpose", "reduce")
    return [i for i in shaped if any(facts.nodes[source].kind == "buffer" for source in facts.flow.producers(i))]


def users_of_name(facts: Facts, text: str) -> list[int]:
    """Those whose sizes have the name that Python misses."""
    missing = set(re.findall(r"name '(\w+)'", text))
    sizes = {index: " ".join(map(str, (*node.sizes, node.offset))) for index, node in facts.compute}
    return [index for index, spelled in sizes.items() if missing.intersection(re.findall(r"\w+", spelled))]


@dataclass(frozen=True)
class Cause:
    message: str
    """A regular expression for a part of it."""
    phase: Phase
    reason: str
    way_out: str = ""
    rules: str = ""
    """The rules that find this cause in the input graph. One that does has the last word."""
    suspects: Suspects | None = None
    """The nodes to blame where no rule finds it."""
    fix: str | None = None
    """The commit of graph-autofusion that has mended it."""
    fatal: bool = True
    """False if the compiler goes on after it, so that the message alone proves no failure."""


_UNFUSE = "keep that op out of the fusion"
_TWO_KERNELS = "compute the two parts in separate kernels"
_CAST = "cast to a dtype that the chip has for the op, such as f32, f16 or i32"
_MATCH = "install a front end and a CANN that belong together"
_ALL_AXES = "list every axis in each view, with size 1 and stride 0 where a tensor lacks it"
_END_AT_REDUCE = "end the kernel at the reduce, or make the rows shorter"
_DTYPES = "script-dtype-refused dtype-mismatch casts-merge-into-missing-cast dtype-not-on-chip index-not-integer"
_VIEWS = "view-length-mismatch missing-shape view-lacks-axis unknown-axis"
_SHAPES = "pieces-disagree missing-broadcast extent-conflict repeat-not-axis-size cast-changes-extent"
_NO_TILING = "No valid tiling cases"
_UNDECLARED = "undeclared identifier '{0}'|{0}. was not declared"
_CRASH = "Segmentation fault|SIGSEGV|[Ss]ignal 11"

# fmt: off
CAUSES = (
    # Reading the input
    Cause(r"dtype failed for \S+ Data; .*\[DT_FLOAT\]", "input",
          "the platform is not known, so that even an f32 input is refused", "pass '2201' or '3510' to set_platform",
          "unknown-platform"),
    Cause("Unknown npu arch", "input",
          "the chip lacks an op, although the exception blames its dtypes", f"decompose it, or {_UNFUSE}",
          "unknown-platform op-not-on-chip"),
    Cause(r"dtype failed for \S+ Output;", "input",
          "an Output is declared with another dtype than it is given",
          "declare the dtype that is stored; on 3510, declare a comparison u8", _DTYPES),
    Cause("(?:Infer|Check) dtype failed for", "input",
          "the chip lacks the op for these dtypes, or its operands differ in dtype", _CAST,
          f"unknown-platform op-not-on-chip {_DTYPES}"),
    Cause("module 'ops' has no attribute", "input",
          "the script uses an op that the installed binding lacks", _MATCH, "op-not-bound", op_in_message),
    Cause("object has no attribute", "input",
          "the script sets an attribute that the installed binding lacks", _MATCH, "attribute-not-bound"),
    Cause(r"name '\w+' is not defined", "input",
          "the script uses a size or a function that it never defines", f"define it, or {_MATCH}", "name-not-defined",
          users_of_name),
    Cause(r"inputs\.Size\(\)", "input", "an operand is not connected", "connect it", "operand-count-mismatch"),
    Cause("should has [0-9]+ input", "input",
          "the binding does not count a ScalarData among the inputs", suspects=of_op("ScalarData"), fix="e932e34d"),

    # Scheduling
    Cause("Cannot find impl", "schedule",
          "the chip lacks an op", f"decompose it, or {_UNFUSE}", "op-not-on-chip", op_in_message),
    Cause("UnSupported node", "schedule",
          "the front end could not express an op", _UNFUSE, "unsupported-op", of_op("Unsupported")),
    Cause("mismatched sizes", "schedule", "a view has unequal numbers of axes, sizes and strides", _ALL_AXES, _VIEWS),
    Cause("of reduce mismatch", "schedule",
          "a reduce leaves an axis out of its result", _ALL_AXES, _VIEWS, reduces, fatal=False),
    Cause(r"axis\.end\(\)", "schedule", "a view is missing, or lacks an axis of its loops", _ALL_AXES, _VIEWS,
          fatal=False),
    Cause(r"axis\.end\(\)", "schedule",
          "the precision pass loses the shape of a Cast of a Scalar", "broadcast the Scalar before the Cast",
          suspects=casts_of_scalars, fix="b89bed91", fatal=False),
    Cause("Failed to get int value", "schedule",
          "the only Transpose keeps a last axis whose size is no constant", "make that size a constant",
          "transpose-of-dynamic-rows", of_op("Transpose")),
    Cause("Failed to generate score func", "schedule",
          "a Split has both constant and symbolic pieces", "read the pieces with Loads that have offsets",
          suspects=of_op("Split"), fix="1ebdb7b2"),
    Cause("Expand dims for all reduce", "schedule",
          "a reduce to one element shares its graph with another loop", _TWO_KERNELS, "full-reduce-not-alone",
          fatal=False),
    Cause("not a Load node|just 1 Concat", "schedule",
          "a Split follows a computation, or shares its graph with two Concats",
          "read the pieces with Loads that have offsets", "split-not-fusable", of_op("Split"), fatal=False),
    Cause("cannot be fused", "schedule",
          "one tensor is reduced along different axes, or the indices of a Gather are computed", _TWO_KERNELS,
          "reduces-disagree gather-not-fusable", of_op("Gather", "Sum", "Max", "Min", "Mean", "Prod", "Any", "All")),
    Cause(_NO_TILING, "schedule",
          "no way to tile the graph is left: look for a Transpose or a reduce of axes of size 1, nested Concats, or a "
          "transposed Gather", "remove axes of size 1, or fuse fewer ops",
          "transpose-moves-nothing full-reduce-not-alone concat-of-concat gather-not-fusable split-not-fusable"),
    Cause(f"{_NO_TILING}|no peer input anchor", "schedule",
          "nothing reads a node, and the compiler does not remove it", "remove the node",
          suspects=unused, fix="0b321362"),
    Cause("gather axis", "schedule", "a Gather picks along an axis that its table lacks", "correct its attribute axis",
          "gather-axis-out-of-range", of_op("Gather")),
    Cause("Only expand concat_dim", "schedule",
          "a sub-graph lacks two axes of the Concat that it feeds",
          "give the sub-graph all axes of the Concat, and give the Concat's Data nodes their views",
          suspects=of_op("Concat"), fix="baed5053"),
    Cause("should not be empty", "schedule",
          "a MatMul shares an input with the vector ops after it", "give each a Data node of its own",
          suspects=shared_with_cube, fix="619a4da5"),
    Cause("all templates are filtered", "schedule",
          "the kernel keeps whole rows in the UB, and they do not fit", _END_AT_REDUCE, "row-too-long", row_keepers),

    # Generating code
    Cause("not support dtypes", "codegen",
          "the chip lacks an op for its dtypes; a pass may have merged Casts into one that it lacks",
          f"{_CAST}, or convert outside the kernel", _DTYPES, op_in_message),
    Cause("uniform dtypes", "codegen", "the operands of an op differ in dtype", "insert a Cast", _DTYPES),
    Cause("Create api call object failed", "codegen",
          "the compiler cannot generate code for an op", f"for Square use Mul; else {_UNFUSE}", "op-not-on-chip",
          op_in_message),
    Cause(r"Failed to get [\w ]*attr", "codegen",
          "an op lacks an attribute that has no default", f"set it, or {_UNFUSE}", "missing-attribute",
          of_op("Gather", "LeakyRelu", "Axpy")),
    Cause("Scalar value pre process", "codegen",
          "a Scalar is inf or nan, and neither f32 nor f16", "use a finite value", "scalar-not-finite",
          of_op("Scalar")),
    Cause("not support scalar input|first input scalar", "codegen",
          "an op reads a Scalar where it needs a tensor", "put a Broadcast between them", "scalar-operand-not-allowed"),
    Cause("not equal or broadcastable", "codegen",
          "a Broadcast is missing, or the pieces of a Concat disagree", "correct the shapes", _SHAPES),
    Cause("not equal or broadcastable", "codegen",
          "one Scalar feeds ops of different shapes, and gets only one Broadcast", "give each op a Scalar of its own",
          suspects=scalars_of_two_shapes, fix="1bef13a8"),
    Cause("permute to transposetype", "codegen",
          "arch 2201 has no Transpose for this order of axes", "transpose outside the kernel", "transpose-not-on-chip",
          of_op("Transpose")),
    Cause(r"non-zero v_stride|less than max\[0\]", "codegen",
          "a piece of a Concat or a Split is empty", "leave it out", "empty-piece", of_op("Concat", "Split")),
    Cause("multi discontinuous", "codegen",
          "arch 2201 cannot expand axes that lie apart in one Broadcast", "use one Broadcast for each axis",
          "broadcast-not-on-chip", of_op("Broadcast")),
    Cause("greater than 9", "codegen", "a Broadcast has more than nine axes", "reshape to fewer axes",
          "broadcast-not-on-chip", of_op("Broadcast")),

    # Calling the kernel
    Cause(r"\w tiling failed|execution failed\(-1\)|init failed", "tiling",
          "no candidate fits the UB at the sizes of this call", _END_AT_REDUCE, suspects=row_keepers),

    # Building the C++
    Cause(_UNDECLARED.format("reduce_dim_a"), "build",
          "the code of a Mean after another reduce uses a name that it never declares", "use a Sum and a Mul",
          suspects=later_means, fix="a49a7662"),
    Cause(_UNDECLARED.format("scalar_[0-9]+"), "build",
          "a ScalarData is passed to a vector function under a name that is never declared", "pass it as a tensor",
          suspects=of_op("ScalarData"), fix="51a6f2f3"),
    Cause(_UNDECLARED.format(r"local_blk_tensor_of_\w+"), "build",
          "a Cast reads a ScalarData from a tensor that is never declared", "pass the scalar in the dtype of its use",
          suspects=cast_arguments, fix="e43bf7be"),
    Cause(_UNDECLARED.format("nan"), "build", "a Scalar of nan is printed into the C++ as it is",
          suspects=spelled_scalars, fix="90b88adb"),
    Cause(_UNDECLARED.format(r"(?:True|False|None|k?s[0-9]+)"), "build",
          "a Scalar's value is no number, and is printed into the C++ as it is", "write a number",
          "scalar-not-a-number", spelled_scalars),

    # Crashing
    Cause("bad_alloc", "crash", "it ran out of memory, as it does on a graph with a cycle",
          "break the cycle, if there is one", "dataflow-cycle"),
    Cause(_CRASH, "crash", "the usual cause is an operand that has no shape",
          "give each Concat, Transpose, reduce and comparison a Load or a Broadcast to read",
          "operand-without-shape scalar-operand-not-allowed dataflow-cycle", readers_of_bare_operands),
)
# fmt: on


@lru_cache(maxsize=1024)
def causes_of(text: str) -> list[Cause]:
    """The most specific first."""
    return [cause for cause in CAUSES if re.search(cause.message, text)]
