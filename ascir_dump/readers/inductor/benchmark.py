"""A kernel's `benchmark.py`. Only its sizes are read."""

import re
from typing import NamedTuple

from ascir_dump.readers.inductor.index import Index

_SIZE = re.compile(r"^ +(?P<name>ks\d+) = (?P<symbol>\w+) = (?P<value>\d{1,18}) *$", re.M)


class Sizes(NamedTuple):
    meanings: dict[str, Index]
    """Each size of the script, in terms of the loop IR's: `ks0` is `s77`."""
    traced: dict[str, int]
    """The loop IR's sizes when the model was traced."""


def read_benchmark(text: str) -> Sizes:
    found = list(_SIZE.finditer(text))
    return Sizes({s["name"]: Index(s["symbol"]) for s in found}, {s["symbol"]: int(s["value"]) for s in found})
