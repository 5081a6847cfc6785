"""Axes that are the same under other names are no change, and hide none."""

import json
import random
import re

import pytest

import ascir_dump
from tests.compare.test_diff import messages
from tests.random_graphs import random_graph
from tests.support import EXAMPLES, GRAPH, Draft, only, run, unscheduled

DUMPS = sorted(
    path for name in ("bias_gelu", "row_sum", "square_transpose") for path in (EXAMPLES / name).glob("ascgraph*")
)
SQUARE = [("p0", 8), ("p1", 8)]


def with_other_names(text, names):
    """Renames the original axes, and with them the derived ones and their sizes: `z0z1Tb_size`."""
    return re.sub(r"z[0-9]", lambda found: names[found[0]], text)


def renamed(draft, rng):
    """Gives the axes new names, or each other's."""
    letter, numbers = rng.choice("az"), rng.sample(range(6), 6)
    names = {f"z{old}": f"{letter}{new}" for old, new in enumerate(numbers)}
    return Draft(json.loads(with_other_names(json.dumps(draft), names)))


def copy_graph(axes):
    sizes = [size for _, size in axes]
    return unscheduled(("x", "Data"), ("load", "Load", ["x"], sizes), ("store", "Store", ["load"], sizes), axes=axes)


@pytest.mark.parametrize("seed", range(60))
def test_renaming_is_no_change(seed):
    rng = random.Random(seed)
    draft = random_graph(rng) if seed % 2 else Draft.of(rng.choice(DUMPS))
    assert messages(draft, renamed(draft, rng)) == []


@pytest.mark.parametrize("seed", range(60))
def test_renaming_hides_no_change(seed):
    rng = random.Random(seed)
    path = rng.choice(DUMPS)
    before, after = Draft.of(path), Draft.of(path)
    node = rng.choice([node for node in after["nodes"] if node["op"] in ("Load", "Store")])
    y = node["outputs"][0]
    axis = rng.choice([axis for axis in after["axes"] if not axis.get("from")])
    edits = [lambda: axis.update(size=12345), lambda: y["strides"].__setitem__(0, 12345)]
    if len(node["axes"]) > 1:
        edits += [node["axes"].reverse, y["axes"].reverse]
    rng.choice(edits)()
    kinds = [change.kind for change in ascir_dump.diff(before.graph, after.graph)]
    assert kinds and [change.kind for change in ascir_dump.diff(before.graph, renamed(after, rng).graph)] == kinds


def test_a_change_is_told_with_the_new_names():
    before, after = copy_graph(SQUARE), copy_graph([("a0", 8), ("a1", 8)])
    after.y("store")["axes"].reverse()
    assert messages(before, after) == ["store: axes (a0, a1) → (a1, a0)"]
    assert messages(before, copy_graph([("a0", 4), ("a1", 8)]))[0] == "axis a0 size 8 → 4"


def test_axes_that_have_swapped_their_sizes_are_a_change():
    assert messages(copy_graph([("p0", 4), ("p1", 8)]), copy_graph([("a0", 8), ("a1", 4)]))


def test_a_tile_and_a_block_that_now_share_a_size_are_a_change():
    text = json.dumps(Draft.of(GRAPH)).replace("z0Tb_size", "z0t_size")
    assert messages(Draft.of(GRAPH), renamed(Draft(json.loads(text)), random.Random(0)))


def test_two_folders_and_two_files(tmp_path):
    folder = EXAMPLES / "row_sum"
    for path in folder.iterdir():
        (tmp_path / path.name).write_text(with_other_names(path.read_text(), {"z0": "a0", "z1": "a1"}))
    assert run("diff", folder, tmp_path).status == 0
    assert run("diff", *(only(side, "*S1G0C0*") for side in (folder, tmp_path))).status == 0
