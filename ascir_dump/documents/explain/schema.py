"""The `explain` document: everything about one node."""

from pydantic import Field

from ascir_dump.documents.request import LaunchesDocument
from ascir_dump.documents.trace import NodeTrace
from ascir_dump.documents.values import Count
from ascir_dump.model.fields import Record
from ascir_dump.readers.inductor.source_lines import SourceLine


class NodeRef(Record):
    index: int
    name: str


class Dimension(Record):
    axis: str
    repeat: str
    stride: str
    vectorized_stride: str | None = Field(description="null: the axis is not vectorized.")


class Stored(Record):
    name: str
    container: str
    position: str | None
    bytes: Count
    first: int
    last: int | None
    in_place_of: str | None
    pinned: str | None


class Value(Record):
    """An operand or a result."""

    name: str
    node: int | None = Field(description="Its producer. null: unconnected or dangling.")
    dtype: str | None = None
    dimensions: list[Dimension] = []  # noqa: RUF012
    contiguous: bool | None = None
    layout: str | None = None
    storage: Stored | None = None


class Access(Record):
    """In elements. `%axis` is the index of an axis; `where` gives those that are no loop's own."""

    tensor: str
    address: str | None
    where: dict[str, str]
    contiguous: bool | None = Field(description="Of what one call moves.")
    layout: str
    first: Count
    last: Count
    tensor_elements: Count


class IndirectAccess(Record):
    index_tensor: str
    index_address: str | None
    table: str
    table_address: str | None = Field(description="`i` is the index that was loaded.")
    where: dict[str, str]


class Statement(Record):
    """A node of a VectorFunc's body. Its operands are the body's own nodes, or the caller's tensors."""

    name: str
    op: str
    dtype: str | None
    operands: list[str]
    writes: str | None


class CodeLine(Record):
    """A line of the generated C++."""

    file: str
    line: int
    text: str


class Explanation(Record):
    kernel: str
    graph: str
    file: str
    line: int | None
    name: str
    index: int
    op: str
    attrs: dict[str, str]
    set: dict[str, int]
    unbound: list[str]
    operands: list[Value]
    results: list[Value]
    broadcasts: list[str]
    reduces: list[str]
    permutes: list[list[str]] = Field(description="The order of the axes before and after, or empty.")
    access: Access | None
    indirect: IndirectAccess | None
    producers: list[NodeRef]
    consumers: list[NodeRef]
    scratch: list[Stored]
    run: NodeTrace | None = Field(description="null for a node that emits no code.")
    body: list[Statement] | None
    inside: str | None = Field(description="The VectorFunc in whose body it is.")
    code: list[CodeLine] = Field([], description="Its calls in the candidate's C++, where that is here.")
    notes: list[str]
    warnings: list[str] = Field(description="Why the graph cannot run at these sizes.")


class ExplainDocument(LaunchesDocument):
    """What `ascir-dump explain --json` prints."""

    nodes: list[Explanation]
    source_lines: list[SourceLine] = Field([], description="The user's own code that the kernel comes from.")
