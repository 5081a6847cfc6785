"""The files that `record` writes: one for each launch that it has kept, one for each process, and one for the run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, NonNegativeInt

from ascir_dump.errors import InputError
from ascir_dump.model import Record
from ascir_dump.readers.json import read_stored

if TYPE_CHECKING:
    from numpy.typing import NDArray

SUFFIX = ".launch"
RUN = "recorded_run.json"
_RECORDED = "as `record` writes it"


class TensorArgument(Record):
    dtype: str
    """The dtype as PyTorch prints it."""
    shape: list[NonNegativeInt]
    strides: list[NonNegativeInt]
    storage: int
    """A number that is equal for tensors which share memory."""
    offset: NonNegativeInt
    """The elements between the start of the storage and the tensor."""


class NumberArgument(Record):
    value: Annotated[str, Field(pattern=r"^(True|False|nan|-?inf|-?[0-9]{1,30}(\.[0-9]+)?(e[-+][0-9]+)?)$")] | None

    @property
    def number(self) -> int | float | None:
        if self.value is None:
            return None
        text = {"True": "1", "False": "0"}.get(self.value, self.value)
        return int(text) if text.lstrip("-").isdecimal() else float(text)


class RecordedLaunch(Record):
    format: Literal[1]
    file: str = ""
    kernel: str
    model: str | None
    """The folder of the graph that called it, from the folder of this file."""
    order: int
    """Its place among all launches of its process."""
    number: int
    """Its place among those of its kernel, from 1."""
    line: int
    """The line of its call in `output_code.py`."""
    reasons: list[str]
    arguments: list[TensorArgument | NumberArgument]

    def memories(self) -> "dict[str, NDArray[Any]]":
        """Reads the bytes of the tensors, as `2.before` and `2.after`. The second is there only if it differs."""
        with _opened(self.file) as content:
            return {name: content.get_tensor(name) for name in content.keys()}  # noqa: SIM118


class RecordingSummary(Record):
    format: Literal[1]
    launches: dict[str, int] = Field(description="How often each kernel that was hooked has run.")
    left_out: dict[str, str] = Field(description="By kernel, a launch that was not kept, and why.")
    in_captures: int = Field(description="The launches that were made while a device graph was captured.")


class RecordedRun(Record):
    format: Literal[1]
    status: int = Field(description="The exit status of the command, as a shell reports it.")
    processes: int = Field(description="The processes in which the recorder has met a fused kernel.")

    @property
    def has_failed(self) -> bool:
        """Whether the command failed. Being stopped with SIGHUP, Ctrl-C or SIGTERM is no failure."""
        return self.status not in (0, 129, 130, 143)


def read_launch(path: str) -> RecordedLaunch:
    with _opened(path) as content:
        text = (content.metadata() or {}).get("launch", "")
    return read_stored(RecordedLaunch, path, _RECORDED, text).model_copy(update={"file": path})


def read_summary(path: str) -> RecordingSummary:
    return read_stored(RecordingSummary, path, _RECORDED)


def read_run(path: str) -> RecordedRun:
    return read_stored(RecordedRun, path, _RECORDED)


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    import safetensors

    try:
        with safetensors.safe_open(path, "np") as content:
            yield content
    except (OSError, TypeError, safetensors.SafetensorError) as error:
        raise InputError(f"is not a complete recorded launch: {error}", file=path) from None
