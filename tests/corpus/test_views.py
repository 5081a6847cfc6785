import re

import ascir_dump
from tests.corpus.data import RUNS, finals, load

DUMPS = [path for run in RUNS for path in sorted(run.iterdir())]


def test_as_compiler_rebuilds_every_dump_from_its_text_and_through_json():
    assert len(DUMPS) == 3293
    for path in DUMPS:
        text = path.read_text(encoding="utf-8")
        for graph in (load(path), ascir_dump.loads(ascir_dump.to_json(load(path)))):
            assert ascir_dump.render(graph, verbose="VIEW 3" in text, as_compiler=True) == text, path


def loops_in(text):
    loops, stack = {}, []
    for line in text.partition("func @")[2].partition("\n\n")[0].splitlines()[1:-1]:
        if line.endswith("{"):
            stack.append(re.match(r" *(?:for %(\S+))?", line)[1])
        elif line.strip() == "}":
            stack.pop()
        else:
            loops[re.search(r"# @(.*) \(topo_id", line)[1]] = [axis for axis in stack if axis]
    return loops


def test_the_loops_are_the_kernels():
    for path, expected in finals():
        drawn = loops_in(ascir_dump.render(load(path)))
        assert {name: drawn[name] for name in expected.get("loops", {})} == expected.get("loops", {}), path


def without_the_listed_differences(text, graph, same_loops):
    head, _, layout = text.partition("VIEW 3")
    lines = head.splitlines()
    if not same_loops:
        lines = [line.strip() for line in lines if not re.match(r" *(for %|\}$)", line)]
    if any(".y" in node.name for node in graph.nodes):
        lines = [re.sub(r"(= ascir.ops.\w+)\(.*?\)", r"\1", line) for line in lines]
    if any(len(node.outputs) > 1 for node in graph.nodes):
        lines = [
            re.sub(r"(?<=\d)(:\d+(?= =)|#\d+)|(?<=\S), (vector<|[a-z]+\d+)[^%]*(?=  # @)", "", line) for line in lines
        ]
        layout = sorted(re.findall(r"\[\d+\] .*\.y$", layout.replace(".y[0]", ".y"), re.MULTILINE))
    else:
        layout = re.sub(r"TPosition::\w+, buf_num=\d", "", layout).rstrip()
    return lines, layout


def test_the_default_output_differs_only_in_the_listed_ways():
    same_loops = {
        path: expected["compiler_view_1_has_these_loops"] for path, expected in finals() if "loops" in expected
    }
    for path in DUMPS:
        theirs = path.read_text(encoding="utf-8")[:-1]
        ours = ascir_dump.render(load(path), verbose="VIEW 3" in theirs)
        same = same_loops.get(path, "BeforePartition" not in path.name)
        assert without_the_listed_differences(ours, load(path), same) == without_the_listed_differences(
            theirs, load(path), same
        ), path
