"""Every message of a failed compile that we know, with its true cause, the nodes to suspect, and a way out.

These do not prove that a compile fails, as a rule does. They are asked only once it has.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from ascir_dump.failures import suspects
from ascir_dump.failures.cures import Cure
from ascir_dump.failures.record import Phase
from ascir_dump.failures.suspects import Suspects, of_op


@dataclass(frozen=True)
class Cause:
    message: str
    """A regular expression for a part of the message."""
    phase: Phase
    reason: str
    """The true cause, in which `{0}` stands for what the expression's group has matched."""
    way_out: str = ""
    rules: str = ""
    """The rules that find this cause in the input graph. If one does, its finding is shown."""
    suspects: Suspects | None = None
    """The nodes to blame where no rule finds it."""
    fix: str | None = None
    """The commit of graph-autofusion that has mended it."""
    fatal: bool = True
    """Whether the message alone proves a failure. After some, the compiler goes on."""
    cure: Cure | None = None
    """The edit for a PyTorch user, where the nodes do not show one."""

    def reason_for(self, text: str) -> str:
        found = re.search(self.message, text)
        return self.reason.format(*filter(None, found.groups() if found else ()))


_UNFUSE = "keep that op out of the fusion"
_TWO_KERNELS = "compute the two parts in separate kernels"
_CAST = "cast to a dtype that the chip has for the op, such as f32, f16 or i32"
MATCH = "install a front end and a CANN that belong together"
_ALL_AXES = "list every axis in each view, with size 1 and stride 0 where a tensor lacks it"
_END_AT_REDUCE = "end the kernel at the reduce, or make the rows shorter"
_DTYPES = "script-dtype-refused dtype-mismatch casts-merge-into-missing-cast dtype-not-on-chip index-not-integer"
_VIEWS = "view-length-mismatch missing-shape view-lacks-axis unknown-axis"
_SHAPES = "pieces-disagree missing-broadcast extent-conflict repeat-not-axis-size cast-changes-extent"
_NO_TILING = "No valid tiling cases"
_UNDECLARED = "undeclared identifier '{0}'|{0}. was not declared|^{0} is not declared"
_CRASH = "[Ss]egmentation fault|SIGSEGV|[Ss]ignal 11|exitcode: -11|code 139"
_ONE_CANN = "install the toolkit and the ops package of one CANN release, source its set_env.sh, and clear the cache"

# fmt: off
CAUSES = (
    # The installation
    Cause(r"No module named '([\w.]+)'", "set-up", "Python lacks the module `{0}`",
          "install it with pip in this Python; the modules of CANN itself come with `source set_env.sh`"),
    Cause(r"cannot import name '(\w+)'", "set-up", "an installed module lacks `{0}`", MATCH),
    Cause(r"fatal error: '?Python\.h", "set-up", "Python's headers are not installed", "install python3-dev"),
    Cause(r"fatal error: (?:'(\S+)' file not found|(\S+): No such file)", "set-up",
          "the header {0} is not installed", _ONE_CANN),
    Cause(r"([^\s:/]+): cannot open shared object|(?:cannot find|unable to find library) (-l\S+)", "set-up",
          "the library {0} is not found", "source CANN's set_env.sh, so that LD_LIBRARY_PATH has its libraries"),
    Cause(r"undefined (?:symbol: |reference to .)([\w:]+)", "set-up",
          "the undefined symbol {0} shows that libraries of different releases are mixed", _ONE_CANN),
    Cause("func not found", "set-up", "the built kernel lacks a function that the front end calls", MATCH),
    Cause(r"Failed to start wrapper compiler|No working C\+\+ compiler", "set-up",
          "the host has no C++ compiler", "install g++, or set CXX"),
    Cause(r"No such file or directory: '(?:\S*/)?(bisheng|ccec)'", "set-up",
          "CANN's compiler `{0}` is not found", "source CANN's set_env.sh"),
    Cause("No space left on device|Disk quota exceeded", "set-up",
          "a disk is full", "free some space, or set TMPDIR and TORCHINDUCTOR_CACHE_DIR"),
    Cause("Cannot allocate memory|^MemoryError", "set-up",
          "the host ran out of memory", "set TORCHINDUCTOR_COMPILE_THREADS=1"),
    Cause("Unsupported soc_version|Invalid SoC performance target", "set-up",
          "the front end or the compiler does not know this chip", "install releases that support the chip"),
    Cause(r"Unknown TORCHINDUCTOR_ASCENDC_DEBUG option '(\w+)'", "set-up",
          "this torch_npu has no debug option `{0}`", "take it out of TORCHINDUCTOR_ASCENDC_DEBUG"),

    # PyTorch's front end
    Cause(r"Asc op '(\w+)' is not implemented", "front-end", "it fused the op `{0}`, and cannot write it as ASCIR"),
    Cause("Unsupported index_expr", "front-end", "it cannot write a value that is computed from an index or a size"),
    Cause("cannot be represented as a standard strided offset", "front-end",
          "it fused a view that strides cannot describe"),
    Cause("Cannot map node ax|Cannot refine|No common axis mapping", "front-end",
          "it fused loops whose axes it cannot match with each other"),
    Cause("^FusedLayoutContractError|LayoutContractError: ", "front-end",
          "a kernel is called with a tensor that has another layout than it was compiled for"),
    Cause("indirect_load failed", "front-end", "it fused an indexing that it cannot write", cure=Cure.NO_GATHER),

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
          "the script uses an op that the installed binding lacks", MATCH, "op-not-bound", suspects.op_in_message),
    Cause("object has no attribute", "input",
          "the script sets an attribute that the installed binding lacks", MATCH, "attribute-not-bound"),
    Cause(r"name '\w+' is not defined", "input",
          "the script uses a size or a function that it never defines", f"define it, or {MATCH}", "name-not-defined",
          suspects.users_of_name),
    Cause(r"inputs\.Size\(\)", "input", "an operand is not connected", "connect it", "operand-count-mismatch"),
    Cause("should has [0-9]+ input", "input",
          "the binding does not count a ScalarData among the inputs", suspects=of_op("ScalarData"), fix="e932e34d"),

    # Scheduling
    Cause("Cannot find impl", "schedule",
          "the chip lacks an op", f"decompose it, or {_UNFUSE}", "op-not-on-chip", suspects.op_in_message),
    Cause("UnSupported node", "schedule",
          "the front end could not express an op", _UNFUSE, "unsupported-op", of_op("Unsupported")),
    Cause("mismatched sizes", "schedule", "a view has unequal numbers of axes, sizes and strides", _ALL_AXES, _VIEWS),
    Cause("of reduce mismatch", "schedule",
          "a reduce leaves an axis out of its result", _ALL_AXES, _VIEWS, suspects.reduces, fatal=False),
    Cause(r"axis\.end\(\)", "schedule", "a view is missing, or lacks an axis of its loops", _ALL_AXES, _VIEWS,
          fatal=False),
    Cause(r"axis\.end\(\)", "schedule",
          "the precision pass loses the shape of a Cast of a Scalar", "broadcast the Scalar before the Cast",
          suspects=suspects.casts_of_scalars, fix="b89bed91", fatal=False),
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
          "two nodes need loops that one kernel cannot have", _TWO_KERNELS,
          "reduces-disagree gather-not-fusable concat-of-reduce reduce-of-gather",
          of_op("Gather", "Concat", "Sum", "Max", "Min", "Mean", "Prod", "Any", "All")),
    Cause(r"GetAllOutDataAnchorsSize\(\) == 1U", "schedule",
          "several pieces of one Split lead to a Concat", "read the pieces with Loads that have offsets",
          "split-not-fusable", of_op("Split")),
    Cause(_NO_TILING, "schedule",
          "no way to tile the graph is left: look for a Transpose or a reduce of axes of size 1, nested Concats, or a "
          "transposed Gather", "remove axes of size 1, or fuse fewer ops",
          "transpose-moves-nothing full-reduce-not-alone concat-of-concat gather-not-fusable split-not-fusable "
          "reduce-of-gather"),
    Cause(_NO_TILING, "schedule", "a reduce follows a Gather", _TWO_KERNELS, suspects=suspects.reduces_of_gathers),
    Cause(f"{_NO_TILING}|no peer input anchor", "schedule",
          "nothing reads a node, and the compiler does not remove it", "remove the node",
          suspects=suspects.unused, fix="0b321362"),
    Cause("gather axis", "schedule", "a Gather picks along an axis that its table lacks", "correct its attribute axis",
          "gather-axis-out-of-range", of_op("Gather")),
    Cause("Only expand concat_dim", "schedule",
          "a sub-graph lacks two axes of the Concat that it feeds",
          "give the sub-graph all axes of the Concat, and give the Concat's Data nodes their views",
          suspects=of_op("Concat"), fix="baed5053"),
    Cause("should not be empty", "schedule",
          "a MatMul shares an input with the vector ops after it", "give each a Data node of its own",
          suspects=suspects.shared_with_cube, fix="619a4da5"),
    Cause("all templates are filtered", "schedule",
          "the kernel keeps whole rows in the UB, and they do not fit", _END_AT_REDUCE, "row-too-long",
          suspects.row_keepers),

    # Generating code
    Cause("not support dtypes", "codegen",
          "the chip lacks an op for its dtypes; a pass may have merged Casts into one that it lacks",
          f"{_CAST}, or convert outside the kernel", _DTYPES, suspects.op_in_message),
    Cause(r"Axis not found -1|axis\[-1\] not found", "codegen",
          "a reduce follows a Gather", _TWO_KERNELS, "reduce-of-gather", suspects.reduces_of_gathers),
    Cause("uniform dtypes", "codegen", "the operands of an op differ in dtype", "insert a Cast", _DTYPES),
    Cause("Create api call object failed", "codegen",
          "the compiler cannot generate code for an op", f"for Square use Mul; else {_UNFUSE}", "op-not-on-chip",
          suspects.op_in_message),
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
          suspects=suspects.scalars_of_two_shapes, fix="1bef13a8"),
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
    Cause(r"(?<!generate )(?<!common )(?<!ub )tiling failed|get topn failed", "tiling",
          "no candidate fits the UB at the sizes of this call", _END_AT_REDUCE, "row-too-long", suspects.row_keepers),

    # Building the C++
    Cause(_UNDECLARED.format("reduce_dim_a"), "build",
          "the code of a Mean after another reduce uses a name that it never declares", "use a Sum and a Mul",
          suspects=suspects.later_means, fix="a49a7662"),
    Cause(_UNDECLARED.format("scalar_[0-9]+"), "build",
          "a ScalarData is passed to a vector function under a name that is never declared", "pass it as a tensor",
          suspects=of_op("ScalarData"), fix="51a6f2f3"),
    Cause(_UNDECLARED.format(r"local_blk_tensor_of_\w+"), "build",
          "a Cast reads a ScalarData from a tensor that is never declared", "pass the scalar in the dtype of its use",
          suspects=suspects.cast_arguments, fix="e43bf7be"),
    Cause(_UNDECLARED.format("nan"), "build", "a Scalar of nan is printed into the C++ as it is",
          suspects=suspects.spelled_scalars, fix="90b88adb"),
    Cause(_UNDECLARED.format(r"(?:True|False|None|k?s[0-9]+)"), "build",
          "a Scalar's value is no number, and is printed into the C++ as it is", "write a number",
          "scalar-not-a-number", suspects.spelled_scalars),

    Cause(r"redefinition of .global_|^global_[0-9]+ is declared twice", "build",
          "one Store feeds two Outputs, and the code declares its tensor twice", "give each Output a Store of its own",
          "store-to-two-outputs"),

    # Running on the device
    Cause(r"DDR address of the MTE instruction is out of range|error code = 0x800000\b", "device",
          "it read or wrote outside global memory"),
    Cause("(?i)ub address out of bounds|address of the MTE instruction is out of range", "device",
          "it read or wrote outside the UB"),
    Cause("not aligned", "device", "it used an address that is not aligned"),
    Cause(r"timeout\]|5070[13]4", "device", "it did not end in time"),

    # Crashing
    Cause("bad_alloc", "crash", "it ran out of memory, as it does on a graph with a cycle",
          "break the cycle, if there is one", "dataflow-cycle"),
    Cause(_CRASH, "crash", "an operand has no shape",
          "give each Concat, Transpose, reduce and comparison a Load or a Broadcast to read",
          "operand-without-shape scalar-operand-not-allowed dataflow-cycle comparison-after-matmul",
          suspects.readers_of_bare_operands),
)
# fmt: on


@lru_cache(maxsize=1024)
def causes_of(text: str) -> list[Cause]:
    """Lists the causes that may lie behind a message, the most specific first."""
    return [cause for cause in CAUSES if re.search(cause.message, text)]
