"""What is known of one op: its ports, its attributes, its traits, and the dtypes that each chip accepts."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cached_property, partial
from typing import Literal

Kind = Literal[
    "buffer",
    "load",
    "gather",
    "store",
    "broadcast",
    "transpose",
    "concat",
    "split",
    "vector-func",
    "reduce",
    "elementwise",
    "cube",
    "unknown",
]


class Trait(StrEnum):
    """A way in which the compiler, or the kernel that it generates, treats some ops."""

    PARAMETER = auto()
    """An argument of the kernel: it is in the signature, and has no statement in the body."""
    MAY_BE_UNREAD = auto()
    KEEPS_VALUES = auto()
    """Its result holds its operand's values, as far as its dtype can."""
    RESIZES = auto()
    """Its result may be longer or shorter than its operand along an axis."""

    COLLAPSES = auto()
    """The op takes some axes to a repeat of 1. Softmax, though a reduce, does not."""
    PLAIN_REDUCE = auto()
    """A kernel with such an op ignores cache marks."""
    IGNORES_COPIES = auto()
    """A reduce whose result stays the same when elements are repeated."""
    COST_MODEL_REDUCE = auto()
    """The cost model treats the op as a reduce."""
    BALANCES_TILING = auto()
    """On 2201, a kernel with such an op is tiled to use many cores, and not to fill the UB."""

    NO_EMITTER = auto()
    """A chip lists the op, but code generation cannot emit it."""

    IN_PLACE = auto()
    """Its result may take over an operand's storage."""
    IN_PLACE_ON_3510 = auto()
    NEEDS_BLOCK = auto()
    """A kernel with such an op sets aside 32 bytes of UB."""
    NEEDS_OPERAND_BLOCK = auto()
    """A kernel sets aside 32 bytes of UB for each Scalar or Load that feeds such an op."""
    NEEDS_RESERVE = auto()
    """A kernel with such an op sets aside 8,192 bytes of UB."""

    TAKES_SCALARS = auto()
    TAKES_LATER_SCALARS = auto()
    """Any operand but the first may be a scalar or a single element."""
    TAKES_SINGLE_ELEMENTS = auto()
    STRETCHES_OPERANDS = auto()
    """An operand may differ from the result along a vectorized axis."""
    STRETCHES_FIRST_OPERAND = auto()
    SHAPE_UNCHECKED = auto()
    """Code generation does not compare its operands' shapes with its result's."""

    READS_OPERAND_STRIDES = auto()
    """The op finds an operand's elements by the operand's strides. Most ops assume those of their result."""
    READS_SAVED_SCALAR = auto()
    """The kernel saves a single element that it reads, and keeps it outside the UB."""


Accepted = list[dict[str, list[str]]]
"""The dtypes that a chip accepts. In each alternative, every letter may be any dtype of its list."""

_DTYPE_GROUPS = {"floats": "f16 bf16 f32", "ints": "i8 i16 i32 i64 u8 u16 u32 u64"}


@dataclass(frozen=True)
class Op:
    name: str
    kind: Kind
    inputs: str
    """A letter for each port: equal letters mean equal dtypes, and `?` any dtype. A trailing `*` repeats its letter."""
    outputs: str
    traits: frozenset[Trait]
    attrs: tuple[str, ...]
    input_ports: tuple[str, ...]
    """The names of the inputs in a builder script, where they are not `x`, or `x1`, `x2` and so on."""
    output_ports: tuple[str, ...]
    dtypes: Mapping[str, str]
    """The dtypes that each arch with this op accepts, as `ops` spells them."""

    @cached_property
    def accepted(self) -> dict[str, Accepted]:
        """The dtypes that each arch accepts. An arch that checks nothing has one alternative, with no letters."""
        names = list(dict.fromkeys((self.inputs + self.outputs).replace("*", "")))

        def alternative(text: str) -> dict[str, list[str]]:
            lists = [" ".join(_DTYPE_GROUPS.get(word, word) for word in part.split()) for part in text.split(":")]
            return {} if text == "any" else dict(zip(names, map(str.split, lists), strict=True))

        return {arch: [alternative(part) for part in text.split("|")] for arch, text in self.dtypes.items()}


def ops(
    kind: Kind,
    names: str,
    signature: str,
    *traits: Trait,
    on_2201: str = "",
    on_3510: str = "",
    on_both: str = "",
    attrs: str = "",
    ports: str = "",
) -> list[Op]:
    """Makes a row of the table: the record of each op in `names`.

    `on_*` lists the dtypes for each letter of the signature, in the order in which the letters first appear, with `:`
    between letters and `|` between alternatives. An arch with no list lacks the op.
    """
    inputs, _, outputs = signature.partition("->")
    input_ports, _, output_ports = ports.partition("->")
    lists = {"2201": on_2201 or on_both, "3510": on_3510 or on_both}
    record = partial(
        Op,
        kind=kind,
        inputs=inputs.strip(),
        outputs=outputs.strip(),
        traits=frozenset(traits),
        attrs=tuple(attrs.split()),
        input_ports=tuple(input_ports.split()),
        output_ports=tuple(output_ports.split()),
        dtypes={arch: text for arch, text in lists.items() if text},
    )
    return [record(name) for name in names.split()]


buffer = partial(ops, "buffer")
reduce = partial(ops, "reduce")
cube = partial(ops, "cube")
elementwise = partial(ops, "elementwise")


def unary(names: str, *traits: Trait, **columns: str) -> list[Op]:
    return elementwise(names, "a -> a", *traits, **columns)


def binary(names: str, *traits: Trait, **columns: str) -> list[Op]:
    return elementwise(names, "aa -> a", *traits, **columns)


def letters(signature: str, ports: int) -> str:
    """Gives a letter for each port. `ports` is their number, and counts only if the signature is variadic."""
    return signature[0] * ports if signature.endswith("*") else signature
