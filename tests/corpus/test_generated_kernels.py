"""The generated C++ of real compiles: its numbers, the verdicts on it, and mutants of it."""

import json
import random
import re
import shutil
from collections import Counter
from functools import cache

import numpy as np
import pytest

import ascir_dump
from ascir_dump.engines.cpp.code import KernelCode
from ascir_dump.engines.cpp.runner import GeneratedRunner, choose_tilings
from ascir_dump.errors import CannotRunError, IllFormedError
from ascir_dump.model.names import candidate_id
from ascir_dump.readers.cpp.source import KernelSource
from ascir_dump.verification.compare import differing, rounded_in
from tests.code_mutants import KINDS, mutant
from tests.corpus.kernels import KERNELS, SOUND, WITH_TRUTH, WRONG, sample
from tests.layouts import clang_formatted, flush_left, laid_out, outcome, tabs
from tests.support import CORPUS


def differs_from_truth(kernel, outputs):
    for port in kernel.first.results:
        truth = kernel.truth[str(port)].ravel()
        values, written = outputs.lookup(port, np.arange(truth.size))
        if not written.all() or differing(values, truth, rounded_in([kernel.first.facts])).any():
            return True
    return False


def real_launch(kernel, code):
    """With every field of `tiling_data.json` as it is."""
    root = json.loads((kernel.folder / "tiling_data.json").read_text())["AutofuseTilingData"]
    tiles = {}
    for candidate in code.source.candidates:
        fields = root.get(code.call_of(candidate).struct, root)
        if code.source.keys[candidate] == (root.get("graph0_tiling_key", 0), fields["tiling_key"]):
            tiles[candidate] = {name: value for name, value in fields.items() if isinstance(value, int)}
    runner, sizes = kernel.runner(list(tiles), code, tiles=tiles)
    return runner.run(
        {**sizes, **{name: root[name] for name in root if name.startswith("workspace")}}, kernel.inputs.get
    )


@pytest.mark.parametrize("folder", WITH_TRUTH)
def test_each_candidate_gives_the_truth(folder):
    kernel = sample(folder)
    if (kernel.folder / "tiling_data.json").exists():
        assert not differs_from_truth(kernel, real_launch(kernel, kernel.code))
    for team in kernel.teams():
        runner, sizes = kernel.runner(team, style="tails")
        assert not differs_from_truth(kernel, runner.run(sizes, kernel.inputs.get)), team[-1].id


def test_sound_kernels_raise_no_alarm():
    """Three are right on their stored inputs, and call a routine of the library that is wrong on others."""
    kernels = ascir_dump.verify(KERNELS / "good").kernels
    assert len(kernels) == len(SOUND)
    assert [kernel.kernel for kernel in kernels if kernel.code_warnings] == []
    faults = [fault.message for kernel in kernels for fault in kernel.faults]
    routines = [re.search(r"the library of arch 2201 gives \S+ for (\w+)", message) for message in faults]
    assert sorted(routine and routine[1] for routine in routines) == ["LogicalAnd", "LogicalAnd", "Remainder"]
    not_run = [kernel for kernel in kernels if "kernel" not in kernel.levels]
    assert [kernel.verdict for kernel in not_run if "MatMul" in kernel.unverified[-1].reason] == ["unverified"] * 3
    assert len(not_run) == 3


def first_dump_alone(entry, target):
    """What a user without dumps has: the graph that went in, and the C++."""
    shutil.copytree(KERNELS / entry["folder"] / "device", target)
    graph = ascir_dump.load(min((KERNELS / entry["folder"]).rglob("ascgraph_00000_*")))
    name = entry["kernel"].removeprefix("device/").removesuffix("_op_kernel.cpp")
    (target / "graph.json").write_text(ascir_dump.to_json(graph.model_copy(update={"name": name})))
    return target


@pytest.mark.parametrize(("with_dumps", "least_candidates", "least_places"), [(True, 44, 43), (False, 44, 31)])
def test_wrong_kernels_are_found_and_placed(with_dumps, least_candidates, least_places, tmp_path):
    candidates = places = 0
    for entry in (entry for entry in WRONG if "needs" not in entry):
        folder = KERNELS / entry["folder"] if with_dumps else first_dump_alone(entry, tmp_path / entry["name"])
        document = ascir_dump.verify(folder)
        assert document.status == 1, entry["name"]
        faults = document.kernels[0].faults
        ids = {str(candidate_id(name.partition("_AutoFuseAfter")[0]) or name) for f in faults for name in f.candidates}
        candidates += not ids.isdisjoint(entry["candidates"])
        places += any(
            (fault.level == "kernel" and fault.line in entry["lines"]) or set(fault.nodes) & set(entry["nodes"])
            for fault in faults
        )
    print(f"{candidates} with a listed candidate, {places} with a listed line or node")
    assert candidates >= least_candidates
    assert places >= least_places


def test_the_built_models():
    index = json.loads((CORPUS / "pytorch" / "index.json").read_text())["folders"]
    for folder in sorted((CORPUS / "pytorch" / "built").iterdir()):
        labels = Counter((own["name"], own["verdict"]) for own in index[f"built/{folder.name}"]["kernels"])
        for kernel in ascir_dump.verify(folder).kernels:
            if (kernel.kernel, "doubtful") not in labels:
                assert (kernel.verdict == "differs") == ((kernel.kernel, "wrong") in labels), kernel.kernel
                assert "kernel" in kernel.levels, kernel.kernel


def launches(kernel, code, line):
    """In full, on the inputs of `truth.npz`, which `verify` never sees: the real one, and others with this line."""
    if (kernel.folder / "tiling_data.json").exists():
        yield real_launch(kernel, code)
    by_id = {candidate.id: candidate for candidate in code.source.candidates}
    owners = {candidate.id for candidate in code.source.owners(line)}
    for team in (team for team in kernel.teams() if any(candidate.id in owners for candidate in team)):
        runner, sizes = kernel.runner(team)
        for style in ("whole", "tails", "aligned"):
            tilings = choose_tilings(code, {by_id[candidate.id]: {} for candidate in team}, sizes, style)
            changed = GeneratedRunner(code, runner.arguments, tilings, layout=runner.layout, most_steps=10**6)
            yield changed.run(sizes, kernel.inputs.get)


def changes_a_number(kernel, text, line):
    try:
        return any(
            differs_from_truth(kernel, run) for run in launches(kernel, KernelCode(KernelSource("", text)), line)
        )
    except CannotRunError as error:
        return isinstance(error, IllFormedError)


@cache
def text_of(folder):
    return next((KERNELS / folder / "device").glob("*.cpp")).read_text()


def missed_mutants(kind, mutants, tmp_path, seed=0):
    """Of that many mutants that change a number, those that `verify` lets pass."""
    chance, changing, missed = random.Random(f"{kind} {seed}"), 0, []
    while changing < mutants:
        kernel = sample(folder := chance.choice(WITH_TRUTH))
        if (made := mutant(text_of(folder), kind, chance)) and changes_a_number(kernel, *made):
            copy = shutil.copytree(kernel.folder, tmp_path / str(changing := changing + 1))
            next((copy / "device").glob("*.cpp")).write_text(made[0])
            if ascir_dump.verify(copy).status != 1:
                missed.append((folder, made[1], made[0].split("\n")[made[1] - 1].strip()))
            shutil.rmtree(copy)
    return missed


def test_95_in_100_mutants_are_caught(tmp_path):
    missed = [own for kind in KINDS for own in missed_mutants(kind, 25, tmp_path)]
    print(f"{25 * len(KINDS) - len(missed)} of {25 * len(KINDS)} are caught")
    assert len(missed) <= 0.05 * 25 * len(KINDS), missed


@pytest.mark.parametrize("folder", [entry["folder"] for entry in (*SOUND, *WRONG)])
def test_each_verdict_is_kept_in_other_layouts(folder, tmp_path):
    as_written = outcome(ascir_dump.verify(KERNELS / folder))
    for layout in (flush_left, tabs, clang_formatted):
        changed = laid_out(KERNELS / folder, layout, tmp_path / layout.__name__)
        assert outcome(ascir_dump.verify(changed)) == as_written, layout.__name__
