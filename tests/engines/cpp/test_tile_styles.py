"""Each style of tile sizes is there to reach one kind of fault, and has to have what that kind needs."""

import pytest

from tests.engines.cpp.test_launch import tiling


@pytest.mark.parametrize("size", [1, 2, 5, 37])
def test_tiles_of_one_element_and_of_the_whole_axis(size):
    assert [tiling(style, s0=size).fields["z0t_size"] for style in ("ones", "whole")] == [1, size]


@pytest.mark.parametrize("size", [3, 5, 8, 37, 64, 100])
def test_tails_leave_a_short_last_tile(size):
    assert size % tiling("tails", s0=size).fields["z0t_size"]


@pytest.mark.parametrize("size", [40, 64, 65, 200])
def test_aligned_tiles_are_whole_blocks(size):
    assert tiling("aligned", s0=size).fields["z0t_size"] in range(8, size, 8)


@pytest.mark.parametrize("style", ["tails", "whole", "aligned", "ones"])
def test_an_empty_axis_has_no_tile_size_of_0(style):
    found = tiling(style, s0=0)
    assert all(found.fields[split.field] == split.length == 1 for split in found.splits)
