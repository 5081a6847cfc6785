"""Plant random bugs in the package, and count those that the tests catch: `python -m tests.mutation SEED`.

It needs `pip install cosmic-ray coverage`. The bugs are cosmic-ray's. A place is drawn first and then one of its bugs,
since an arithmetic sign has eleven, most of which any test catches. All work is done in copies of the checkout, so the
corpus is not used. A survivor may change nothing that a user can see: read each one.
"""

import argparse
import ast
import importlib
import math
import multiprocessing
import os
import pickle
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
from bisect import bisect
from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import coverage
import pytest
from cosmic_ray import plugins
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code

ROOT = Path(__file__).parent.parent
PACKAGES = ["engines", "readers", "compiles", "verification", "costs", "documents/tiling"]
LEFT_OUT = ("tests/corpus/", "tests/front_end/", "tests/views/html/")
LIBRARIES = ["click.testing", "ml_dtypes", "networkx", "numpy.testing", "pydantic.main", "scipy.special"]
MOST_BYTES = 8 << 30


class Mutant(NamedTuple):
    file: str
    line: int
    column: int
    operator: str
    occurrence: int

    def text(self):
        return mutate_code((ROOT / self.file).read_text(), plugins.get_operator(self.operator)(), self.occurrence)


class Survey(NamedTuple):
    seconds: dict[str, float]
    """The CPU time of each test."""
    tests: dict[str, dict[int, list[str]]]
    """The tests that run each line of each file."""


def annotations(source):
    """The start and the end of each type annotation."""
    found = (getattr(node, field, None) for node in ast.walk(ast.parse(source)) for field in ("annotation", "returns"))
    return [((own.lineno, own.col_offset), (own.end_lineno, own.end_col_offset)) for own in found if own]


def draw(seed, count):
    kinds = {name: plugins.get_operator(name) for name in sorted(plugins.operator_names())}
    operators = {name: kind() for name, kind in kinds.items() if not kind.arguments()}
    places = defaultdict(list)
    for path in sorted(path for package in PACKAGES for path in (ROOT / "ascir_dump" / package).rglob("*.py")):
        file, source = path.relative_to(ROOT).as_posix(), path.read_text()
        nodes, spans = list(ast_nodes(get_ast(source))), annotations(source)
        nodes = [node for node in nodes if node.type not in ("name", "newline", "string", "trailer")]
        for name, operator in operators.items():
            starts = (start for node in nodes for start, _ in operator.mutation_positions(node))
            for occurrence, start in enumerate(starts):
                if not any(first <= start < last for first, last in spans):
                    places[file, start].append(Mutant(file, *start, name, occurrence))
    chance = random.Random(seed)
    return [chance.choice(places[place]) for place in chance.sample(sorted(places), count)]


def covering(mutant, survey):
    """List the tests that run the mutant's line, or its file if an import runs that line.

    The quickest go first, and a test's further cases count for more, since they mostly catch the same.
    """
    lines = survey.tests.get(mutant.file, {})
    around = [
        node
        for node in ast.walk(ast.parse((ROOT / mutant.file).read_text()))
        if isinstance(node, ast.stmt) and node.lineno <= mutant.line <= node.end_lineno
    ]
    if any(isinstance(node, ast.FunctionDef) and node.body[0].lineno <= mutant.line for node in around):
        tests = lines.get(mutant.line) or lines.get(around[-1].lineno, [])
    else:
        tests = {test for own in lines.values() for test in own}
    cases, weights = Counter(), {}
    for test in sorted(tests, key=lambda test: (survey.seconds[test], test)):
        cases[function := test.partition("[")[0]] += 1
        weights[test] = (survey.seconds[test] + 0.01) * cases[function]
    return sorted(weights, key=weights.get)


class Surveyor:
    """A pytest plugin that notes the time and the lines of each test."""

    def __init__(self):
        self.seconds, self.coverage = {}, coverage.Coverage(None, source=["ascir_dump"], config_file=False)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        self.coverage.switch_context(item.nodeid)
        start = time.process_time() + sum(os.times()[2:4])
        result = yield
        self.seconds[item.nodeid] = time.process_time() + sum(os.times()[2:4]) - start
        return result


class Chooser:
    """A pytest plugin that runs these tests in this order. One that takes far too long ends the process."""

    def __init__(self, seconds):
        self.seconds, self.last = seconds, "the import"

    def pytest_collection_modifyitems(self, items):
        by_name = {item.nodeid: item for item in items}
        items[:] = [by_name[test] for test in self.seconds if test in by_name]

    def pytest_runtest_logstart(self, nodeid):
        self.last = nodeid
        signal.setitimer(signal.ITIMER_PROF, 15 + 5 * self.seconds[nodeid])
        signal.alarm(300)


def survey_of(files):
    surveyor = Surveyor()
    with surveyor.coverage.collect():
        if pytest.main(["-q", "--tb=short", *files], [surveyor]):
            return None
    data, tests = surveyor.coverage.get_data(), {}
    for file in data.measured_files():
        lines = data.contexts_by_lineno(file)
        tests[os.path.relpath(file)] = {line: [test for test in own if test] for line, own in lines.items()}
    return Survey(surveyor.seconds, tests)


def outcome_of(seconds):
    """The quickest few tests are run apart, since that seldom leaves the files of the others to be collected."""
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    signal.setitimer(signal.ITIMER_PROF, 60)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(1, 2)
    tests = list(seconds)
    for some in filter(None, (tests[:10], tests[10:])):
        chooser = Chooser({test: seconds[test] for test in some})
        if pytest.main(["-x", "--tb=no", *sorted({test.partition("::")[0] for test in some})], [chooser]):
            return f"killed by {chooser.last}"
    return "survived"


def forked(function, *arguments):
    """The result of a call in a process of its own, or None if that process dies."""
    with tempfile.TemporaryFile() as answer:
        if not (child := os.fork()):
            try:
                os.setpgid(0, 0)
                multiprocessing.current_process().daemon = False  # tests start processes of their own
                pickle.dump(function(*arguments), answer)
                answer.flush()
                sys.stdout.flush()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        with suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        answer.seek(0)
        return pickle.load(answer) if answer.peek() else None


def enter_a_copy(scratch):
    copy = Path(tempfile.mkdtemp(dir=scratch)) / "checkout"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "__pycache__"))
    os.chdir(copy)
    os.environ.update(PYTHONPATH=str(copy), PYTEST_ADDOPTS=f"--assert=plain --basetemp={copy.parent / 'tmp'}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    sys.path.insert(0, str(copy))
    sys.modules.pop("tests", None)


def judge(job):
    mutant, seconds = job
    if not seconds:
        return "survived: no test runs it"
    path = Path(mutant.file)

    def write(text):
        path.write_text(text)
        Path(importlib.util.cache_from_source(path)).unlink(missing_ok=True)

    write(mutant.text())
    outcome = forked(outcome_of, seconds) or "killed by a crash or a timeout"
    write((ROOT / path).read_text())
    return outcome


def survey_all(pool, jobs):
    files = sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("tests/**/test_*.py"))
    files = [file for file in files if not file.startswith(LEFT_OUT)]
    whole = Survey({}, {})
    for part in pool.map(partial(forked, survey_of), [files[job::jobs] for job in range(jobs)]):
        if part is None:
            sys.exit("The tests fail without a mutant.")
        whole.seconds.update(part.seconds)
        for file, lines in part.tests.items():
            for line, tests in lines.items():
                whole.tests.setdefault(file, {}).setdefault(line, []).extend(tests)
    return whole


def report(pool, mutants, survey, most_seconds):
    """Judge the mutants, which are given by their numbers, and print each survivor's line."""
    jobs, left_out = [], []
    for mutant in mutants.values():
        tests = covering(mutant, survey)
        count = bisect([0, *accumulate(map(survey.seconds.get, tests))], most_seconds)
        jobs.append((mutant, {test: survey.seconds[test] for test in tests[:count]}))
        left_out.append(len(tests[count:]))
    counts, killers = Counter(), set()
    for (number, mutant), outcome, untried in zip(mutants.items(), pool.imap(judge, jobs), left_out, strict=True):
        print(f"{number} {mutant.file}:{mutant.line}:{mutant.column} {mutant.operator} {outcome}", flush=True)
        counts[killed := outcome.startswith("killed")] += 1
        killers.add(outcome.removeprefix("killed by "))
        if not killed:
            print(f"    with {untried} of its tests left out")
            for sign, text in (("-", (ROOT / mutant.file).read_text()), ("+", mutant.text())):
                print(f"    {sign} {text.splitlines()[mutant.line - 1].strip()}", flush=True)
    print(f"{counts[True]} killed, {counts[False]} survived", flush=True)
    control = {test: seconds for test, seconds in survey.seconds.items() if test in killers}
    if (outcome := pool.apply(forked, (outcome_of, control))) != "survived":
        sys.exit(f"These figures do not hold: with no mutant, the code is {outcome or 'killed too'}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("--count", type=int, default=150)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--seconds", type=float, default=math.inf, help="try no more tests on a mutant after so long")
    parser.add_argument("--only", type=int, nargs="+", help="the numbers of the mutants to judge")
    options = parser.parse_args()
    for library in LIBRARIES:
        importlib.import_module(library)
    with (
        tempfile.TemporaryDirectory() as scratch,
        multiprocessing.get_context("fork").Pool(options.jobs, enter_a_copy, [scratch]) as pool,
    ):
        survey = survey_all(pool, options.jobs)
        mutants = dict(enumerate(draw(options.seed, options.count), 1))
        report(pool, {number: mutants[number] for number in options.only or mutants}, survey, options.seconds)


if __name__ == "__main__":
    main()
