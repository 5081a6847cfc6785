"""Where the samples are, and how tests run the command line and edit graphs."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

from click.testing import CliRunner

import ascir_dump
from ascir_dump.cli import cli

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
FORMS = EXAMPLES / "forms"
GRAPH = EXAMPLES / "graph.json"
DATA = ROOT / "tests" / "data"
CORPUS = ROOT.parent / "shared" / "corpus"

CACHED = "cache_block_split_fused_brc_axis"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run(*args, stdin=None):
    """The command line, in this process. A dict on standard input is a graph.json."""
    text = json.dumps(stdin) if isinstance(stdin, dict) else stdin
    result = CliRunner().invoke(cli, list(map(str, args)), input=text, prog_name="ascir-dump", catch_exceptions=False)
    return Result(result.exit_code, result.stdout, result.stderr)


def refusal(*args, stdin=None):
    """The message of a command that must exit with 2, print one line, and show no result."""
    result = run(*args, stdin=stdin)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1), result
    return result.err


def copied(example, target):
    return Path(shutil.copytree(EXAMPLES / example, target))


def only(folder, pattern):
    [path] = folder.glob(pattern)
    return path


class Draft(dict):
    """A graph.json to edit."""

    @classmethod
    def of(cls, path=GRAPH, graph=None):
        return cls(json.loads(ascir_dump.to_json(ascir_dump.load(path, graph))))

    def node(self, name):
        return next(node for node in self["nodes"] if node["name"] == name)

    def y(self, name):
        return self.node(name).setdefault("outputs", [{}])[0]

    def mem(self, name):
        return self.y(name)["mem"]

    def axis(self, name):
        return next(axis for axis in self["axes"] if axis["name"] == name)

    def copy_of(self, original, after, **changes):
        node = json.loads(json.dumps(self.node(original))) | changes
        self["nodes"].insert(self["nodes"].index(self.node(after)) + 1, node)
        return node

    def move(self, name, before):
        node = self.node(name)
        self["nodes"].remove(node)
        self["nodes"].insert(self["nodes"].index(self.node(before)), node)

    def remove(self, name):
        """Its readers read its first input instead."""
        gone = self.node(name)
        self["nodes"].remove(gone)
        for node in self["nodes"]:
            node["inputs"] = [gone["inputs"][0] if source == name else source for source in node.get("inputs", [])]

    def rename(self, old, new):
        self.node(old)["name"] = new
        for node in self["nodes"]:
            node["inputs"] = [new if source == old else source for source in node.get("inputs", [])]

    @property
    def graph(self):
        return ascir_dump.loads(json.dumps(self))

    @property
    def text(self):
        return ascir_dump.render(self.graph, verbose=True)


def unscheduled(*nodes, axes=(("z0", 50), ("z1", 192))):
    """A graph over constant axes. A node is (name, op, inputs, repeats), and may end with the fields of its output."""

    def node(name, op, inputs=(), repeats=None, fields=None):
        y = dict(fields or {})
        if repeats:
            strides, step = [], 1
            for repeat in reversed(repeats):
                strides.insert(0, 0 if repeat == 1 else step)
                step = f"({step}) * {repeat}"
            y = {"axes": [axis for axis, _ in axes], "repeats": list(repeats), "strides": strides} | y
        schedule = [axis for axis, _ in axes] if repeats else []
        return {"name": name, "op": op, "inputs": list(inputs), "axes": schedule, "outputs": [y]}

    table = [{"name": name, "size": size} for name, size in axes]
    return Draft(format=1, name="g", axes=table, nodes=[node(*fields) for fields in nodes])
