"""Seeded changes to a line of C++ or of the loop IR, which leave it well formed as text and make nonsense of it."""

import re
from itertools import pairwise

_WORD = r"(?<![\w.])(?:[A-Za-z_][\w:]*|\d[\d.]*)|(?<=\.)[A-Za-z_]\w*|(?<=->)\w+"
_ODD_CPP = (
    "0 1 -1 3 70000 4294967295u -1ull 1e30 0.5f true nullptr {} {1} {1,2,3} {0,-1} {{1}} {true} t &t tpipe workspace "
    "float half uint8_t int64_t uint64_t bool double auto (0.0f/0) GetBlockIdx() A::B Max() Floor(1e999) Pow(-1,0.5)"
)
_ODD_PYTHON = (
    "0 -1 5 1.5 nan 1e99 1j 100000000000000000000000 True None () (1,2) 'body' 'index0' 'sum' 'argmax' 'xor_sum' "
    "'welford_combine' 'welford_reduce' 'online_softmax_reduce' torch.bool torch.int8 torch.uint64 torch.complex64 "
    "load store constant to_dtype_bitcast masked_subblock reduction getitem sub pow and_ frexp where ldexp"
)
ODD = {"cpp": _ODD_CPP.split(), "loop IR": _ODD_PYTHON.split()}
_ALIKE = {
    r"(?<![\w.])\d+(?![\w.])|\b\w+_size\b": "0 0 1 1 2 5 8 32 -1 -8 65536 4294967295 18446744073709551615 -1e30",
    r"\b(?:float|half|bfloat16_t|u?int\d+_t)\b": "float half bfloat16_t bool double int8_t int32_t int64_t uint64_t",
    r"(?<=torch\.)\w+": "bool uint8 int8 int32 int64 uint64 float16 bfloat16 float64 float8_e5m2",
    r"DIST_\w+": "DIST_BRC_B64 DIST_UNPACK4_B32 DIST_PACK_B8 DIST_PACK4_B64 DIST_FIRST_ELEMENT DIST_UNPACK_B3",
    r"\b[A-Z]\w+(?=[<(])": "Add And Pow Not Where Cast Select Duplicate DataCopy Broadcast Pack UnPack ReduceMax Max",
    r"(?<=ops\.)\w+": "sub neg pow and_ where frexp ldexp sign chebyshev_polynomial_t polygamma floordiv relu",
}
"""Words of one kind. These pass a check of the signature, and so reach further."""


def _lists(line):
    """The spans of the items of each list of arguments, of template arguments, or in braces."""
    found, opened = [], []
    for mark in re.finditer(r"[({\[,)}\]]|(?<=\w)<(?=\w)|(?<=[\w*])>(?=[( ])", line):
        if mark[0] in "({[<":
            opened.append([mark.start()])
        elif opened:
            opened[-1].append(mark.start())
            if mark[0] != ",":
                edges = opened.pop()
                found.append([(start + 1, end) for start, end in pairwise(edges)])
    return found


def mangled(line, others, language, chance):
    """Swaps, drops, repeats or replaces an item of a list, or replaces a word or an operator. `others` lend parts."""
    alike = [(found, words) for pattern, words in _ALIKE.items() for found in re.finditer(pattern, line)]
    if alike and chance.random() < 0.5:
        found, words = chance.choice(alike)
        return line[: found.start()] + chance.choice(words.split()) + line[found.end() :]
    other = chance.choice(others)
    parts = [other[start:end] for items in _lists(other) for start, end in items] + re.findall(_WORD, other)
    new = chance.choice(chance.choice([parts or ["0"], ODD[language]]))
    how = chance.choice(["swap", "drop", "add", "replace", "replace", "word", "word", "operator", "templates"])
    if how == "templates" and "<" in line:
        return re.sub(r"(?<=\w)<[^()]*?>", "", line, count=1)
    if how in ("word", "operator", "templates") or not _lists(line):
        signs = list(re.finditer(r"(?<= )[-+*/%<?](?= )", line)) if how == "operator" else []
        if not (places := signs or list(re.finditer(_WORD, line))):
            return line
        start, end = chance.choice(places).span()
        return line[:start] + (chance.choice([*"+-*/%<&", "<<", "&&"]) if signs else new) + line[end:]
    lists = _lists(line)
    [spans] = chance.choices(lists, [len(items) for items in lists])
    items = [line[start:end] for start, end in spans]
    a, b = chance.randrange(len(items)), chance.randrange(len(items))
    if how == "swap":
        items[a], items[b] = items[b], items[a]
    else:
        items[a : a + (how != "add")] = [] if how == "drop" else [new]
    return line[: spans[0][0]] + ",".join(items) + line[spans[-1][1] :]
