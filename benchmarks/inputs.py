"""Large inputs, made from the examples."""

import csv
import json
import re
import shutil
from pathlib import Path

import ascir_dump

EXAMPLES = Path(__file__).parent.parent / "examples"
SOFTMAX = EXAMPLES / "softmax" / "autofused_softmax"
SLOW = EXAMPLES / "slow"


def chain(nodes, edited=False):
    """The final dump of `examples/graph.json`, with Abs nodes before its Relu until it has that many nodes."""
    graph = json.loads((EXAMPLES / "graph.json").read_text())
    *head, relu, store, out = graph["nodes"]
    for number in range(nodes - len(graph["nodes"])):
        mem = {"tensor_id": 10 + number, "position": "veccalc", "buffer": {"id": 2 + number % 2}}
        op = "Neg" if edited and number % 100 == 0 else "Abs"
        outputs = [{**relu["outputs"][0], "mem": mem}]
        head.append({**relu, "name": f"step_{number}", "op": op, "inputs": [head[-1]["name"]], "outputs": outputs})
    graph["nodes"] = [*head, {**relu, "inputs": [head[-1]["name"]]}, store, out]
    return ascir_dump.render(ascir_dump.loads(json.dumps(graph)), verbose=True)


def compile_of(dumps, folder):
    """The compile `examples/bias_gelu`, with its final candidates repeated until it has that many dumps."""
    shutil.copytree(EXAMPLES / "bias_gelu", folder)
    finals = sorted(folder.glob("*AutoFuseAfterOptimize*"))
    for seq in range(len(list(folder.iterdir())), dumps):
        text = finals[seq % len(finals)].read_text()
        old = ascir_dump.loads(text).name
        new = f"{old.rpartition('_')[0]}_S{seq}G0C0"
        text = text.replace(old, new).replace("gelu_0 ", f"gelu_{seq} ").replace("gelu_0.", f"gelu_{seq}.")
        (folder / f"ascgraph_{seq:05}_{new}_AutoFuseAfterOptimize_0.txt").write_text(text)
    return folder


def model_of(kernels, folder):
    """One PyTorch graph of that many kernels: the two of the Adam step in `examples/pytorch`, under ever new names."""
    step = EXAMPLES / "pytorch" / "torch_compile_debug" / "model__0_inference_0.0"
    definitions, _, rest = (step / "output_code.py").read_text().partition("def call(args):\n")
    calls, _, ending = rest.partition("    return (")

    def renamed(text, copy):
        text = re.sub(r"\b(buf|op|arg)(\d+)", lambda name: f"{name[1]}{100 * copy + int(name[2])}", text)
        return re.sub(r"(?<=_)([0-9a-f]{26})[0-9a-f]{6}", rf"{copy:06x}\1", text)

    def repeated(text):
        return "".join(renamed(text, copy) for copy in range(kernels // 2))

    folder.mkdir()
    shutil.copy(step / "fx_graph_transformed.py", folder)
    (folder / "ir_post_fusion.txt").write_text(repeated((step / "ir_post_fusion.txt").read_text()))
    code = f"{repeated(definitions)}def call(args):\n{repeated(calls)}    return ({ending}"
    (folder / "output_code.py").write_text(code)
    for script in step.glob("*/asc_graph.py"):
        for copy in range(kernels // 2):
            (own := folder / renamed(script.parent.name, copy)).mkdir()
            (own / script.name).write_text(renamed(script.read_text(), copy))
    return folder


def _short_json(name, nodes):
    """Over s0 × s1. It stores the last node."""
    axes = [{"name": "z0", "size": "s0"}, {"name": "z1", "size": "s1"}]
    store = {"name": "store", "op": "Store", "inputs": [nodes[-1]["name"]]}
    out = {"name": "out", "op": "Output", "inputs": ["store"], "attrs": {"index": 0}}
    return json.dumps({"format": 1, "infer": True, "name": name, "axes": axes, "nodes": [*nodes, store, out]})


def _loaded(number):
    data = {"name": f"x{number}", "op": "Data", "attrs": {"index": number}}
    return [data, {"name": f"load{number}", "op": "Load", "inputs": [data["name"]]}]


def gelu():
    return ascir_dump.loads(_short_json("gelu", [*_loaded(0), {"name": "gelu", "op": "Gelu", "inputs": ["load0"]}]))


def sum_of(inputs):
    nodes = _loaded(0)
    for n in range(1, inputs):
        nodes += [*_loaded(n), {"name": f"add{n}", "op": "Add", "inputs": [nodes[-1]["name"], f"load{n}"]}]
    return _short_json("sum", nodes)


def write_tiling_lines(path, megabytes):
    """The launches of `examples/slow` and nothing else, with a clock that runs."""
    text = re.sub(r"(?<=-[0-9]{2}:)[0-9:.]{13}", "CLOCK", (SLOW / "plog.txt").read_text())
    with path.open("w") as stream:
        for n in range(megabytes * 10**6 // len(text)):
            stream.write(text.replace("CLOCK", f"{n // 60_000 % 60:02}:{n // 1000 % 60:02}.{n % 1000:03}.{n % 997:03}"))


def write_profile(path, rows):
    """As wide as the profiler's table of pipe use. Two in three launches are of 300 fused kernels."""
    pipes = ["aic_mac", "aic_scalar", "aic_mte1", "aic_mte2", "aiv_vec", "aiv_scalar", "aiv_mte2", "aiv_mte3"]
    header = ["Model ID", "Task ID", "Stream ID", "Op Name", "OP Type", "Task Type", "Task Start Time(us)"]
    header += ["Task Duration(us)", "Task Wait Time(us)", "Block Dim", "Input Shapes", "Input Data Types"]
    header += [f"{pipe}_{unit}" for pipe in pipes for unit in ("time(us)", "ratio")]
    with path.open("w", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(header)
        for n in range(rows):
            name = f"autofused_add_mul_{n // 3 % 300:032x}" if n % 3 else "aclnnMatmul_MatMulCommon_MatMulV2"
            start = [4294967295, n, 47, name, name, "AI_VECTOR_CORE", f"{1790000000000000 + 20 * n}.125\t"]
            figures = [f"{(n + 7 * column) % 997 / 1000:.3f}" for column in range(2 * len(pipes))]
            writer.writerow([*start, f"{2 + n % 991 / 8:.3f}", 0.02, 48, '"14,32;32,32"', "FLOAT;FLOAT", *figures])


def _other_modules():
    prefix = "[INFO] RUNTIME(14231,python3):2027-01-01-05:41:26.010.{:03} [stream.cc:1204]14231 "
    other = prefix + "Submit: stream_id=3, task_id={}, type=[KERNEL]\n"
    return "".join(other.format(n, n * 7919) for n in range(1000))


def write_log(path, megabytes):
    """A launch after each thousand lines of other modules."""
    noise = _other_modules()
    text = "".join(noise + SOFTMAX.with_name(name).read_text() for name in ("4x8192.log", "4096x1024.log"))
    with path.open("w") as stream:
        for _ in range(megabytes * 10**6 // len(text)):
            stream.write(text)


def write_failed_log(path, megabytes):
    """An error of a compile that succeeds after each thousand lines of other modules, and a failure at the end."""
    harmless = "[ERROR] GE(4,python3):2027-01-02-10:14:00.687.461 [pass.cpp:48]4 RunPass: c: not the first dim\n"
    text = _other_modules() + harmless
    with path.open("w") as stream:
        for _ in range(megabytes * 10**6 // len(text)):
            stream.write(text)
        stream.write((EXAMPLES / "failed" / "plog.log").read_text())


def write_console_log(path, megabytes):
    """What a training run prints, with words that are close to those of a failure, and a traceback at the end."""
    lines = (
        f"[default{n % 8}]:[rank{n % 8}]: step {n} | loss {1 / (n + 1):.5f} | lr default | error 0.{n} | "
        f"Using the default value for micro_batch_size, as it is not set\n"
        for n in range(1000)
    )
    text = "".join(lines)
    with path.open("w") as stream:
        for _ in range(megabytes * 10**6 // len(text)):
            stream.write(text)
        stream.write((EXAMPLES / "failed" / "console.log").read_text())


def launched(launches, folder):
    """The first graph and the C++ of `examples/argmax`, with a log of that many launches at different shapes."""
    shutil.copytree(EXAMPLES / "argmax", folder, ignore=shutil.ignore_patterns("*_0000[1-9]_*", "*_00010_*"))
    lines = []
    for n in range(launches):
        rows, length = 8 + n % 40, 8 + n // 40
        values = {"z0t_size": 8, "z1t_size": length, "z0Tb_size": 1, "ub_size": 1000, "block_dim": -(-rows // 8)}
        lines += [
            "Start GetTiling.",
            f"Set input params for tiling case 0 of AscGraph0ScheduleResult0G0. s0 = {rows}. s1 = {length}.",
            *(f"[PROF]The value of {name} is {value} in graph0_result0_g0_0." for name, value in values.items()),
            "[PROF]Among the templates, tiling case 0 of graph0_result0_g0 is the best choice.",
            "[PROF]Among all schedule results, graph0_result0 is the best choice.",
            "End GetTiling.",
        ]
    (folder / "plog.txt").write_text("".join(f"[INFO] [a.cpp:1]1 GetTiling:[argmax_dyn]{line}\n" for line in lines))
    return folder
