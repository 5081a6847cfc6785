"""Seeded random graphs, and random damage to text."""

import re

from tests.support import CACHED, Draft

NAMES = ["load", "块/加", "a b", "a, b", "net.yolo", "x.y", "q:0", 'say "hi"', "back\\slash", "<b>"]
SIZES = [1, 0, 64, "s0", "(64 * s0)", "Ceiling((s0 / (t_size)))", "Rational(1 , 8)", "Max(s0, 8)"]


def random_graph(rng):
    """It has the right shape, and need make no sense."""

    def some(items, most):
        return rng.sample(items, rng.randint(0, min(most, len(items))))

    axes = []
    for number in range(rng.randint(1, 6)):
        parents = some([axis["name"] for axis in axes], 2)
        kind = (
            rng.choice(["tile_outer", "tile_inner", "block_outer", "block_inner", "merged"]) if parents else "original"
        )
        axes.append({"name": f"z{number}", "type": kind, "size": rng.choice(SIZES), "from": parents})
    names = [axis["name"] for axis in axes]

    def mem():
        common = {"tensor_id": rng.randint(0, 30), "position": rng.choice(["vecin", "vecout", "veccalc"])}
        queue = {"queue": {"id": rng.randint(0, 3), "buf_num": rng.choice([1, 2, None])}, "reuse_id": rng.randint(0, 3)}
        return rng.choice([None, {"tensor_id": 1}, common | queue, common | {"buffer": {"id": rng.randint(0, 3)}}])

    def tensor():
        own = some(names, 4)
        vectorized = some(own, 2)
        return {
            "dtype": rng.choice(["f32", "bf16", "i1", "DT_INT4", None]),
            "axes": own,
            "repeats": [rng.choice(SIZES) for _ in own],
            "strides": [rng.choice(SIZES) for _ in own],
            "vectorized_axes": vectorized,
            "vectorized_strides": [rng.choice(SIZES) for _ in vectorized],
            "mem": mem(),
        }

    nodes, outputs = [], []
    for number in range(rng.randint(1, 12)):
        schedule, inputs = some(names, 4), some(outputs, 3)
        node = {
            "name": f"{rng.choice(NAMES)}_{number}",
            "op": rng.choice(
                ["Data", "Scalar", "Load", "Add", "Broadcast", "Sum", "Split", "Gather", "Store", "Output"]
            ),
            "inputs": [*inputs, None] if inputs and rng.random() < 0.1 else inputs,
            "attrs": dict(
                some([("index", 1), ("value", "é\n'"), ("alpha", 0.25), ("offset", {"expression": "s0"})], 2)
            ),
            "axes": schedule,
            "loop_axis": rng.choice([None, *schedule]),
            "exec_condition": rng.choice(["no_cache", "no_cache", CACHED]),
            "tmp_buffers": [{"id": 0, "size": size, "life_cycle": rng.choice([-1, 0])} for size in some(SIZES, 2)],
            "outputs": [tensor() for _ in range(rng.choice([1, 1, 1, 3]))],
        }
        nodes.append(node)
        outputs += [{"node": node["name"], "output": port} for port in range(len(node["outputs"]))]
    return Draft(format=1, name=rng.choice(NAMES), sizes=["s0", "t_size", 2], axes=axes, nodes=nodes)


def damaged(text, rng):
    lines, words = text.split("\n"), list(re.finditer(r"\w+|\S", text))
    word = rng.choice(words[len(words) // 5 :])
    at = rng.randrange(len(lines))
    replacement = rng.choice(["", "0", "-1", "9" * 25, "null", "{", '"', "invalid expression", rng.choice(words)[0]])
    return rng.choice(
        [
            text[: word.start()],
            "\n".join(lines[:at] + lines[at + 1 :]),
            "\n".join([*lines[:at], rng.choice(lines), *lines[at:]]),
            *[text[: word.start()] + replacement + text[word.end() :]] * 3,
        ]
    )
