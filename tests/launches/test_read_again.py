"""Which input a candidate reads again. The figures follow from each kernel's shape and tiles."""

import math

from tests.support import DATA, EXAMPLES, run


def candidates(*args):
    [launch] = run("tiling", *args, "--json").json["launches"]
    return {candidate["id"]: candidate for candidate in launch["candidates"]}


def test_a_bias_is_read_again_for_each_row():
    rows, columns = 512, 8192
    candidate = candidates(EXAMPLES / "bias_gelu", "--set", f"s0={rows},s1={columns}", "--cores", 48)["S0G0C1"]
    extra = (rows - 1) * columns * 4
    assert candidate["read_again"] == [{"input": 1, "name": "`bias`", "times": rows, "extra_bytes": extra}]
    assert candidate["wastes"][0].endswith("times the bytes that it must: in1 (`bias`) 512 times")


def test_a_kernel_that_reads_each_byte_once_names_no_input():
    [candidate] = candidates(EXAMPLES / "slow" / "gelu_backward", EXAMPLES / "slow" / "plog.txt").values()
    assert candidate["read_again"] == [] and candidate["read_bytes"] == 2 * 4096 * 4096 * 2


def test_an_input_of_pytorch_has_the_name_and_shape_of_its_buffer():
    """An RMSNorm of 14 rows of 32, whose weight each core reads once."""
    folder = DATA / "tiling" / "rms_norm_of_pytorch"
    [candidate] = candidates(folder, "--set", "a0t_size=3,a0Tb_size=1").values()
    cores = math.ceil(14 / 3)
    expected = {"input": 1, "name": "arg1_1, f16[32]", "times": cores, "extra_bytes": (cores - 1) * 32 * 2}
    assert candidate["read_again"] == [expected]
    assert (
        "reads in1 (arg1_1, f16[32]) 5 times: 256 B more"
        in run("tiling", folder, "--set", "a0t_size=3,a0Tb_size=1").out
    )
