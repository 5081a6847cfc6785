"""Graphs of a few nodes, with the views and dtypes that follow from their inputs left out."""

from tests.support import Draft


def graph(axes, *nodes):
    """`axes` gives the size of each by its name."""
    sizes = [size for size in axes.values() if isinstance(size, str)]
    table = [{"name": name, "size": size} for name, size in axes.items()]
    nodes = [own for entry in nodes for own in (entry if isinstance(entry, list) else [entry])]
    return Draft(format=1, infer=True, name="g", sizes=sizes, axes=table, nodes=nodes)


def node(name, op, *inputs, attrs=None, **y):
    """`y` has the fields of its output."""
    return {"name": name, "op": op, "inputs": list(inputs), "attrs": attrs or {}, "outputs": [y]}


def loaded(name, index=0, **y):
    """An input, and its Load of this name."""
    return [node(f"{name}_data", "Data", attrs={"index": index}, **y), node(name, "Load", f"{name}_data", **y)]


def stored(source, index=0):
    name = source if isinstance(source, str) else f"{source['node']}_{source['output']}"
    return [
        node(f"{name}_store", "Store", source),
        node(f"{name}_out", "Output", f"{name}_store", attrs={"index": index}),
    ]


def split(*widths):
    """Cuts an input of 2 rows into pieces of these widths, and stores each."""
    cut = node("cut", "Split", "x") | {"outputs": [{"repeats": [2, width]} for width in widths]}
    pieces = (stored({"node": "cut", "output": port}, port) for port in range(len(widths)))
    return graph({"z0": 2, "z1": sum(widths)}, loaded("x"), cut, *pieces)
