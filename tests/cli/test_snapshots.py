"""What each command prints. These only show a change; that the output is right is proved in the other tests."""

import pytest

from tests.support import EXAMPLES, run

SIZES = "--set s0=1000,z0t_size=16,z0Tb_size=5"
CASES = {
    "show-graph": "-v graph.json",
    "show-minimal": "minimal.json",
    "show-reduce": "--view loops reduce.json",
    "show-reduce-as-compiler": "--view loops --as-compiler reduce.json",
    "show-split": "-v split.json",
    "show-subgraph": "--view loops subgraph.json",
    "show-flat-8.5": "--view memory forms/flat-8.5.txt",
    "convert-json": "convert minimal.json",
    "convert-dot": "convert graph.json --to dot",
    "memory-formulas": "memory reduce.json",
    "memory-numbers": f"memory graph.json {SIZES}",
    "memory-fit": "memory graph.json --set s0=1000 --fit z0t_size --arch 2201",
    "memory-folder": "memory bias_gelu",
    "memory-unallocated": "memory minimal.json",
    "trace-formulas": "trace reduce.json",
    "trace-numbers": f"trace graph.json {SIZES} --core 12",
    "trace-unroll": f"trace graph.json {SIZES} --core 12 --unroll",
    "trace-unroll-symbolic": "trace graph.json --unroll",
    "explain-load": f"explain graph.json load_x {SIZES}",
    "explain-broadcast": "explain graph.json spread",
    "explain-reduce": "explain reduce.json sum_0",
    "explain-vector-function": "explain subgraph.json VfNode_0",
    "check-folder": "check wrap_bytes/bad",
    "check-unchecked": "check forms/flat-8.5.txt",
    "check-overflow": "check graph.json --set z0t_size=1000",
    "rules-one": "rules storage-overlap",
    "summary": "token_mask failed slow",
    "passes": "passes bias_gelu",
    "passes-node": "passes bias_gelu --node broadcast_0",
    "list": "list bias_gelu row_sum forms/asc_graph.py",
    "diff-files": "diff forms/builder.py forms/verbose.txt",
    "diff-folders": "diff wrap_bytes/good wrap_bytes/bad",
}


@pytest.mark.parametrize("case", CASES)
def test_output(case, golden, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    result = run(*CASES[case].split())
    assert f"$ ascir-dump {CASES[case]}\n{result.out}exit status {result.status}\n" == golden
