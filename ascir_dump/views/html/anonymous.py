"""What `report --anonymize` does to a kernel: drop all that quotes its files, and rename the rest."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os.path import basename

from ascir_dump.analysis.facts import Facts
from ascir_dump.checks.findings import RuleFault
from ascir_dump.checks.rules.binding import COMPILE_FAILED
from ascir_dump.compiles import Kernel
from ascir_dump.documents.check import CheckDocument
from ascir_dump.documents.explain import Explainer
from ascir_dump.documents.report import DumpSurvey, KernelReport
from ascir_dump.model import names, ops
from ascir_dump.rewrites.anonymizing import Renamer
from ascir_dump.verification.verdicts import KernelVerdict
from ascir_dump.views.html.places import Json
from ascir_dump.words import printable

HIDDEN = "(anonymized)"
_OPS = {name.lower() for name in ops.OPS}
_QUOTED = r"`[^`]*`|(?<!\w)'[^']*'(?!\w)"
_CLIPPED = r"(?<!\S)\S*…\S*"
_OTHER_KERNEL = r"autofused_\w+|autofuse_[a-z]+_[0-9]\w*"


def unquoted_check(check: CheckDocument) -> CheckDocument:
    """Keeps the messages of the rules, which tell only of the graph. A failed compile's may quote its log."""

    def bare(finding: RuleFault) -> RuleFault:
        message = f"at {finding.phase} {HIDDEN}" if finding.rule == COMPILE_FAILED else finding.message
        return finding.model_copy(update={"message": message, "evidence": [], "logged": None, "help": "", "notes": []})

    update = {
        "findings": list(map(bare, check.findings)),
        "faults": [fault.model_copy(update={"first": bare(fault.first)}) for fault in check.faults],
        "notes": [],
    }
    return check.model_copy(update=update)


def _unquoted_numbers(numbers: KernelVerdict) -> KernelVerdict:
    bare: Json = {"code": None, "help": None, "run": [], "slice": None}
    update = {
        "faults": [fault.model_copy(update=bare) for fault in numbers.faults],
        "unverified": [entry.model_copy(update={"reason": HIDDEN}) for entry in numbers.unverified],
    }
    return numbers.model_copy(update=update)


def unquoted(survey: KernelReport) -> KernelReport:
    """Drops a kernel's source lines, and whatever quotes its C++, its loop IR, its scripts or its logs."""
    quoting = ("failed", "not judged")
    launches = [launch.model_copy(update={"notes": []}) for launch in survey.tiling.launches]
    return survey._replace(
        tiling=replace(survey.tiling, launches=launches),
        chain=[link.model_copy(update={"text": HIDDEN}) if link.state in quoting else link for link in survey.chain],
        row=survey.row.model_copy(update={"call_sites": [], "aten_ops": []}),
        check=unquoted_check(survey.check),
        numbers=survey.numbers and _unquoted_numbers(survey.numbers),
    )


def neutral_row(row: Json, position: int, wastes: Mapping[str, str]) -> Json:
    """Names a kernel after its place in the page, and drops what else in its row may name a file or a node."""
    return row | {
        "name": f"kernel{position}",
        "shortName": f"kernel{position}",
        "folder": "",
        "faults": [fault | {"where": None} for fault in row["faults"]],
        "doubts": only_kinds(row["doubts"]),
        "wastes": [own if row["wastes_from"] == "profile" else wastes.get(own, HIDDEN) for own in row["wastes"]],
    }


def only_kinds(sentences: list[str]) -> list[str]:
    """Keeps the word before the first colon, such as `unverified`."""
    return [f"{sentence.partition(':')[0]}: {HIDDEN}" for sentence in sentences]


class NeutralNames:
    """The new names of one kernel, its graphs and its files."""

    def __init__(self, survey: KernelReport) -> None:
        kernel = survey.kernel
        self._chips = kernel.usual.chips()
        self._renamer = Renamer([dump.facts.graph for dump in kernel.dumps])
        self._facts = {
            dump.facts: Facts(replace(dump.facts.dump, graph=self._renamer.graph(dump.facts.graph)))
            for dump in kernel.dumps
        }
        new = _kernel_names(kernel) | _file_names(survey) | self._renamer.new_names()
        for old, facts in self._facts.items():
            facts.bodies = {index: self._facts[body] for index, body in old.bodies.items()}
            if name := names.dump_name(basename(old.dump.file)):
                new[name.graph] = facts.graph.name
            for before, after in zip(old.nodes, facts.nodes, strict=True):
                new |= {before.output_name(port): after.output_name(port) for port in range(len(before.outputs))}
        self._new = {spelling: name for old, name in new.items() if old for spelling in (old, printable(old))}
        # The C++ and the log also have the sizes of tiles that no dump here has, such as `rowst_size`.
        tiles = rf"(?:(?:{_any_of(self._renamer.axes)})[TtBb]*)+(?=_)"
        known = rf"(?<![^\W_])(?!a [a-zA-Z])(?:(?:{_any_of(self._new)})(?![^\W_])|{tiles})"  # `a` is an article too
        self._pattern = re.compile(f"{_QUOTED}|{_CLIPPED}|{known}|{_OTHER_KERNEL}")

    def text(self, sentence: str) -> str:
        """Replaces each name. What is quoted or clipped, and is no name that we know, becomes `…`."""
        if sentence in self._new:
            return self._new[sentence]
        return self._pattern.sub(lambda found: self._neutral(found[0]), sentence)

    def _neutral(self, old: str) -> str:
        if old in self._new or not old.startswith("`"):
            return self._new.get(old, old if names.is_numbered_axis(old) else "…")
        name = old.strip("`")
        return f"`{self._new.get(name, name if name.lower() in _OPS else '…')}`"

    def shown(self, survey: DumpSurvey) -> tuple[Facts, DumpSurvey]:
        """Gives a dump's renamed graph, and its survey with the explanations of that graph."""
        facts = self._facts[survey.dump.facts]
        sizes = {self._renamer.symbol(name): value for name, value in survey.sizes.items()}
        explainer = Explainer(facts, "", sizes, self._chips)
        return facts, survey._replace(explanations=list(map(explainer.explain, range(len(facts.nodes)))), code={})


def _any_of(texts: Iterable[str]) -> str:
    """Gives a pattern for the longest of these texts. A number stays a number, even where it is a name too."""
    words = sorted((text for text in texts if re.search(r"[^\W\d_]", text)), key=len, reverse=True)
    return "|".join(map(re.escape, words)) or "(?!)"


def _kernel_names(kernel: Kernel) -> dict[str, str]:
    """Renames each spelling of its name, and the end that the compiler cuts off a long one."""
    ends = [names.own_suffix(dump.root.name, kernel.stem(dump)) for dump in kernel.dumps]
    spellings = [kernel.name, names.normal_name(kernel.name), names.short_hash(kernel.name)]
    return dict.fromkeys(ends, "graph") | dict.fromkeys(spellings, "kernel")


def _file_names(survey: KernelReport) -> dict[str, str]:
    files = survey.kernel.files
    paths = [*(file.path for file in files.files), *files.code, *(launch.file for launch in files.recorded)]
    paths += [dump.file for dump in survey.kernel.dumps] + [finding.file for finding in survey.check.findings]
    paths += [launch.file for launch in survey.tiling.launches if launch.file]
    return {spelling: _file_name(path) for path in paths for spelling in (path, basename(path))}


def _file_name(path: str) -> str:
    if name := names.dump_name(basename(path)):
        return f"dump {name.seq:05}"
    return basename(path) if basename(path) in ("asc_graph.py", names.OUTPUT_CODE) else "(file)"
