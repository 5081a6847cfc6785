"""Search a page for the strings that give a model away."""

import json
import re

import ascir_dump
from ascir_dump.model import ops
from ascir_dump.model.names import short_hash
from tests.support import run

_NEUTRAL = re.compile(rf"(?:{'|'.join(ops.OPS).lower()}|node)_[0-9]+|graph[0-9]*(?:_.*)?")
_COMPILERS_FILES = {"asc_graph.py", "output_code.py", "asc_kernel.py"}
_LONG_LINE = 30


def data_of(page):
    """The page's blocks of JSON. The first is the model's."""
    return [json.loads(block) for block in re.findall(r'type="application/json">(.*?)</script>', page)]


def texts_in(data):
    if isinstance(data, dict):
        return [*data, *texts_in(list(data.values()))]
    if isinstance(data, list):
        return [text for item in data for text in texts_in(item)]
    return [data] if isinstance(data, str) else []


def whole_text(page):
    """The HTML, and its data with no escapes."""
    return "\n".join([page, *set(texts_in(data_of(page)))])


def secrets_of(folder):
    """Its names of files, kernels and nodes, its source lines, and the longer lines of its scripts, C++ and logs."""
    paths = list(folder.rglob("*"))
    names = {folder.name, *(path.name for path in paths)} - _COMPILERS_FILES
    lines = set()
    for path in paths:
        if path.suffix in (".py", ".cpp", ".log") or path.name == "plog.txt":
            lines |= {line.strip() for line in path.read_text(errors="replace").splitlines()}
    listed = run("list", folder, "--json")
    for kernel in listed.json["kernels"] if listed.out else []:
        names |= {kernel["kernel"], short_hash(kernel["kernel"])}
        origins = [origin for site in kernel["call_sites"] for origin in site["source_lines"]]
        names |= {text for origin in origins for text in (origin["code"], origin["file"].rpartition("/")[2])}
    for path in (path for path in paths if re.fullmatch(r"ascgraph_.*|asc_graph\.py", path.name)):
        names |= {node.name for graph in ascir_dump.load_all(path) for node in graph.nodes}
    telling = {name for name in names if re.search(r"[_/.]", name) and not _NEUTRAL.fullmatch(name)}
    telling |= {name for name in names if name.startswith("graph") and "/" in name}
    return telling | {line for line in lines if len(line) >= _LONG_LINE and re.search("[a-z]", line)}


def leaks(folder):
    """The secrets of a folder that its anonymized page has, apart from the words that every such page may have."""
    text = whole_text(run("report", folder, "--anonymize", "-o", "-").out)
    text = re.sub(r"(?:torch|autofuse)_compile_debug/", "", text)  # the advice on how to get a link
    secrets = secrets_of(folder)
    assert len(secrets) > 10
    return sorted(secret for secret in secrets if secret in text)
