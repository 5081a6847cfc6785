"""Builder scripts from a line for each node, and the text that a failed compile of one prints."""

import re

DTYPES = {
    "f16": "float16",
    "f32": "float32",
    "bf16": "bf16",
    "i1": "bool",
    "i32": "int32",
    "i64": "int64",
    "u8": "uint8",
}
KERNEL = "autofused_g_" + "0123456789abcdef" * 2
_NODE = re.compile(r"(\w+) = (\w+)\((.*?)\)(?: :(\w+))?(?: @(\w+))?((?: \[.*?\])*)(?: \{(.*)\})?")


def script(nodes, axes="a=6 b=8", route="inductor", name="graph_hint"):
    """A node is `name = Op(operands) :dtype @axes [sizes] {attribute = value}`, and `;` parts two of them.

    What is left out is as in the node before. A Load of `x` brings its Data, and the last node is stored.
    `route` is "inductor", which infers dtypes, or "bare".
    """
    sizes = dict(axis.split("=") for axis in axes.split())
    lines = ["from autofuse.pyautofuse import ascir, Autofuser, AutofuserOptions", f"g = ascir.HintGraph('{name}')"]
    lines += [f"{size} = g.create_size('{size}')" for size in sizes.values() if not size.isdigit()]
    lines += [f"{axis} = g.create_axis('{axis}', {size})" for axis, size in sizes.items()]
    nodes = [node.strip() for node in nodes.split(";")]
    order, dtype, views = "".join(sizes), "f32", []
    for node in [*nodes, f"put = Store({nodes[-1].split()[0]})", "out = Output(put)"]:
        own, op, operands, declared, new_order, shapes, attribute = _NODE.fullmatch(node).groups()
        if op == "Load":
            lines += [f"{operands} = ascir.ops.Data('{operands}', g)"]
            lines += [f"{operands}.y.dtype = ascir.dtypes.{DTYPES.get(declared, declared or 'float32')}"]
        viewless = op in ("Data", "Scalar", "ScalarData", "Output", "Unsupported") and not shapes
        dtype = declared or ("f32" if op in ("Load", "Data") else dtype)
        if not viewless:
            order = new_order or order
            full = [[sizes[axis] for axis in order]]
            given = [shape.split(",") for shape in re.findall(r"\[(.*?)\]", shapes)]
            views = given or (full if op == "Load" or new_order or not views else views[-1:])
        lines.append(f"{own} = ascir.ops.{op}('{own}', {f'{len(views)}, ' if op == 'Split' else ''}g)")
        lines += _wires(own, op, [name.strip() for name in operands.split(",") if name])
        lines += [f"{own}.attr.ir_attr.{attribute}"] if attribute else []
        for port, repeats in enumerate([None] if viewless else views):
            y = f"{own}.y[{port}]" if op == "Split" else f"{own}.y"
            if declared or route == "bare" or op in ("Scalar", "ScalarData"):
                lines.append(f"{y}.dtype = ascir.dtypes.{DTYPES.get(dtype, dtype)}")
            if repeats:
                strides = ["0" if size == "1" else "*".join(["1", *repeats[k + 1 :]]) for k, size in enumerate(repeats)]
                lines += [f"{own}.attr.sched.axis = [{', '.join(order)}]", f"{y}.axis = [{', '.join(order)}]"]
                lines += [f"{y}.size = [{', '.join(repeats)}]", f"{y}.strides = [{', '.join(strides)}]"]
    if route == "bare":
        return "\n".join([*lines, "fuser = Autofuser(AutofuserOptions())", "fuser.codegen(fuser.schedule(g))", ""])
    lines += [
        "g.infer_dtypes()",
        f"whole = ascir.FusedGraph('{KERNEL}')",
        "fuser = Autofuser(AutofuserOptions(graph_type=1))",
    ]
    return "\n".join([*lines, "done = fuser.schedule(whole)", "code = fuser.codegen(done)", ""])


def _wires(node, op, operands):
    tensors = [f"{name.replace('.', '.y[')}]" if "." in name else f"{name}.y" for name in operands]
    if op == "Concat":
        return [f"{node}.x = [{', '.join(tensors)}]"]
    return [f"{node}.x{port if len(tensors) > 1 else ''} = {tensor}" for port, tensor in enumerate(tensors, 1)]


def logged(*messages, source="optimize.cpp", pid=7, time="10:14:00"):
    header = f"[ERROR] GE({pid},python3):2027-01-02-{time}.687.461 [{source}:12]{pid} Run: ErrorNo: 4294967295(failed)"
    return "".join(f"{header}{message}\n" for message in messages)


def traceback(exception, script=None):
    if script:
        exception = f"RuntimeError: Failed to execute graph code:{script} {exception}"
    return f'Traceback (most recent call last):\n  File "train.py", line 58, in <module>\n    step(x)\n{exception}\n'


def prefixed(text, prefix):
    return "".join(f"{prefix}{line}\n" if line else "\n" for line in text.splitlines())
