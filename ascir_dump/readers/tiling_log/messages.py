"""What the lines of one launch say: its shape, each candidate's solution, and the choice between them."""

import json
import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from ascir_dump.model.names import PHASE_2_SIZES
from ascir_dump.readers.cpp.tiling_data import ROOT, read_initializer

_FIELD = re.compile(r'(\w+)=(?:"((?:[^"\\]|\\.)*)"|(\S*))')
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NO_SHAPE = re.compile(r"\w+_size|block_dim|corenum|\w*tiling_key|workspace[0-9]+")


class GroupId(NamedTuple):
    """A group's place. Each number is a position among those that have survived, and not the one in a file's name."""

    subkernel: int
    result: int
    group: int


class LoggedCase(NamedTuple):
    group: GroupId
    position: int
    second_order: bool = False
    """Whether it is `R0` or the like: a multi-core reduce that is solved again with its tiles in another order."""


class FinalRecord(NamedTuple):
    case: LoggedCase
    data: dict[str, int]
    """The fields of its tiling data."""
    cycles: dict[str, float]


def final_records(messages: Iterable[str]) -> Iterator[FinalRecord]:
    """Yields the `[FINAL_TILING]` records. A long one is cut into a BEGIN, CHUNKs and an END, and needs them all."""
    begun: dict[str, tuple[dict[str, str], dict[int, str]]] = {}
    for message in messages:
        if not (m := re.match(r"\[FINAL_TILING(_BEGIN|_CHUNK|_END)?\](.*)", message)):
            continue
        fields = _fields(m[2])
        key = fields.get("id", "")
        if m[1] == "_BEGIN":
            begun[key] = fields, {}
        elif m[1] == "_CHUNK" and key in begun and re.fullmatch("[0-9]{1,9}", fields.get("seq", "")):
            data = m[2].partition(" data=")[2]
            begun[key][1][int(fields["seq"])] = data[1:-1] if re.fullmatch('".*"', data) else data
        elif m[1] == "_END" and key in begun:
            yield from _joined(*begun.pop(key))
        elif m[1] is None:
            yield from _record(fields)


def _fields(text: str) -> dict[str, str]:
    return {name: _unescaped(quoted) or bare for name, quoted, bare in _FIELD.findall(text)}


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text)


def _joined(fields: dict[str, str], chunks: dict[int, str]) -> list[FinalRecord]:
    """Puts a long record together. Its chunks hold the tiling data, or the text of the whole record."""
    text = "".join(chunks[seq] for seq in sorted(chunks))
    if chunks and len(chunks) == max(chunks) - min(chunks) + 1:
        for data in (_unescaped(text), text) if text.startswith(ROOT) else (text, _unescaped(text)):
            if found := _record(fields | ({"tiling_repr": data} if data.startswith(("{", ROOT)) else _fields(data))):
                return found
    return []


def _record(fields: dict[str, str]) -> list[FinalRecord]:
    with suppress(KeyError, ValueError, TypeError, RecursionError, AttributeError):
        group = _group([fields["graph"], fields["result"], fields["group"]])
        text, cycles = fields["tiling_repr"], json.loads(fields.get("pipe_estimates") or "{}") or {}
        data = read_initializer(text) if re.match(r"\s*(?:\w|\{\s*\.)", text) else json.loads(text)
        data = data | data.get("graph{}_result{}_g{}_tiling_data".format(*group), {})
        values = {name: n for name, n in data.items() if isinstance(n, int) and 0 <= n < 2**64}
        cycles = {pipe: float(n) for pipe, n in cycles.items() if isinstance(n, int | float) and abs(n) < 1e30}
        case = LoggedCase(group, int(fields["case_id"]), fields.get("sub_case_tag") == "R")
        return [FinalRecord(case, values, cycles)]
    return []


@dataclass
class Solve:
    values: dict[str, int] = field(default_factory=dict)
    """The tile and block sizes, `ub_size`, `block_dim`, and the inputs of phase 2."""
    cycles: dict[str, float] = field(default_factory=dict)
    cost: float | None = None

    @property
    def sizes(self) -> dict[str, int]:
        """Its tile and block sizes, and the inputs of phase 2."""
        named = self.values.items()
        return {name: n for name, n in named if name in PHASE_2_SIZES or re.search(r"(?<!^u)[tb]_size$", name)}

    def renamed(self, old: Sequence[str], new: Sequence[str]) -> "Solve":
        """Gives the solution for an equal candidate, whose axes may have other names."""
        names = dict(zip(old, new, strict=False))
        return replace(self, values={names.get(name, name): n for name, n in self.values.items()})


@dataclass
class LoggedLaunch:
    """One launch, as the log tells it. The constant tiling data of a static kernel stands for one too."""

    kernel: str
    file: str
    line: int | None
    count: int = 1
    shape: dict[str, int] = field(default_factory=dict)
    recorded_shape: dict[str, int] = field(default_factory=dict)
    """The fields of its tiling data that are named like the sizes of a shape."""
    ub_limit: int | None = None
    cores: int | None = None
    solves: dict[LoggedCase, Solve] = field(default_factory=dict)
    failures: dict[LoggedCase, str] = field(default_factory=dict)
    """Why each case failed: "cores" if no split over the cores was found, and else "solver"."""
    scores: dict[LoggedCase, int] = field(default_factory=dict)
    winners: dict[GroupId, LoggedCase] = field(default_factory=dict)
    results: dict[int, int] = field(default_factory=dict)
    """The schedule result that each sub-kernel chose."""
    result_costs: dict[tuple[int, int], float] = field(default_factory=dict)
    shared: dict[GroupId, GroupId] = field(default_factory=dict)
    """The earlier, equal group from which each of these groups takes its solution."""
    from_tiling_data: bool = False
    """Whether the sizes are the final struct's, in which those of the losers may stay, or be 0."""
    started: bool = False
    ended: bool = False
    mixed_up: bool = False
    """Whether it has two values for one size, and so the lines of two launches."""

    def take_tiling_data(self, case: LoggedCase, data: Mapping[str, int]) -> Solve:
        """Notes a winner with its tiling data, but without `ub_size`, which there is not what the candidate uses."""
        self.winners[case.group], self.results[case.group.subkernel] = case, case.group.result
        self.recorded_shape |= {name: n for name, n in data.items() if n and not _NO_SHAPE.fullmatch(name)}
        if case not in self.solves:
            self.from_tiling_data = True
            self.solves[case] = Solve({name: n for name, n in data.items() if name != "ub_size"})
        return self.solves[case]

    def share(self, group: GroupId, earlier: GroupId) -> None:
        if winner := self.winners.get(earlier):
            self.shared[group], self.winners[group] = earlier, winner._replace(group=group)
            self.solves |= {c._replace(group=group): s for c, s in self.solves.items() if c.group == earlier}
            self.failures |= {c._replace(group=group): why for c, why in self.failures.items() if c.group == earlier}

    @property
    def known_shape(self) -> dict[str, int]:
        return self.recorded_shape | self.shape

    @property
    def preferred_last(self) -> list[LoggedCase]:
        """The solved cases. Of a candidate's two solves, the winning or else the cheaper one goes last."""
        return sorted(self.solves, key=lambda c: (self.winners.get(c.group) == c, -(self.solves[c].cost or 0)))

    def zero_sizes(self, solve: Solve, names: Collection[str]) -> list[str]:
        """Lists the sizes among `names` and `block_dim` that are 0. In a launch on empty tensors they are no fault."""
        zeros = [name for name in (*names, "block_dim") if solve.values.get(name) == 0]
        return [] if 0 in self.shape.values() else zeros

    @cached_property
    def outcome(self) -> Hashable:
        """A key that is equal for launches which count as the same."""
        solves = tuple((case, frozenset(solve.values.items())) for case, solve in self.solves.items())
        choices = tuple(frozenset(part.items()) for part in (self.known_shape, self.winners, self.results))
        return choices, self.ended, self.cores, solves


_N, _X = r"([0-9]{1,18})", r"([-+]?[0-9]{1,30}(?:\.[0-9]+)?(?:e[-+]?[0-9]{1,2})?)"
_GROUP = rf"graph{_N}_?(?:schedule_?)?result{_N}_?g{_N}"
_INPUT = re.compile(rf"(?i)Set input params for tiling case R?{_N}(?: of asc_?{_GROUP})?(.*)")
_ASSIGNMENT = re.compile(rf"(\w+) = {_N}\b")
_VALUE = re.compile(rf"The (?:value of (\w+)|objective value of the tiling data) is {_X} in {_GROUP}_(R?){_N}")
_RESULT_COST = re.compile(rf"The value of graph{_N}_result{_N} is {_X}")
_SCORE = re.compile(rf"tiling case ?(R?){_N} of asc_{_GROUP} score is (-?[0-9]{{1,9}})")
_BLOCK = re.compile(rf"(?i)Start tiling for sched group asc_?{_GROUP}")
_WINNER = re.compile(rf"Among the templates, tiling case (R?){_N}(?: of {_GROUP})? is the best choice")
_RESULT = re.compile(rf"Among all schedule results, graph{_N}_result{_N} is the best choice")


@dataclass
class _Block:
    """The lines from one `Start tiling for sched group` to the next."""

    named: GroupId
    solves: bool = False


def parse_launch(kernel: str, file: str, line: int, messages: Sequence[bytes]) -> LoggedLaunch:
    reader = _Reader(LoggedLaunch(kernel, file, line))
    texts = [message.decode(errors="replace") for message in messages]
    for text in texts:
        reader.read(text)
    launch = reader.launch
    if launch.ended:
        _choose_forced_cases(launch)
    _share_solutions(launch, reader.blocks)
    for record in final_records(texts):
        solve = launch.take_tiling_data(record.case, record.data)
        solve.cycles = solve.cycles or record.cycles
    return launch


def _choose_forced_cases(launch: LoggedLaunch) -> None:
    """Names the winners under `--force_tiling_case`, where a group solves one case and logs no scores or choice."""
    contested = {case.group for case in (*launch.scores, *launch.failures)}
    solved = Counter(case.group for case in launch.solves)
    for case, solve in launch.solves.items():
        if case.group not in contested and solved[case.group] == 1 and solve.cost is not None:
            launch.winners.setdefault(case.group, case)


def _share_solutions(launch: LoggedLaunch, blocks: list[_Block]) -> None:
    """Gives a group the solution of an equal one before it. It logs that one's name again, and solves nothing."""
    distance = 0
    for before, block in pairwise(blocks):
        distance = distance + 1 if block.named == before.named and not block.solves else 0
        group = block.named._replace(group=block.named.group + distance)
        if distance and group not in launch.winners:
            launch.share(group, block.named)


def _group(numbers: Sequence[str]) -> GroupId:
    return GroupId(*map(int, numbers))


class _Reader:
    def __init__(self, launch: LoggedLaunch) -> None:
        self.launch = launch
        self.current = LoggedCase(GroupId(0, 0, 0), 0)
        self.inputs: dict[str, int] = {}
        self.filling: LoggedCase | None = None
        """The case whose values are being logged. If a case is solved twice, its last values count."""
        self.blocks: list[_Block] = []

    def read(self, text: str) -> None:
        launch = self.launch
        if m := _VALUE.match(text):
            self._value(m[1], float(m[2]) if "." in m[2] or "e" in m[2] else int(m[2]), _case(m.group(3, 4, 5, 6, 7)))
        elif m := _INPUT.match(text):
            self._inputs(m)
        elif text.startswith("Set hardware"):
            limits = {name: int(value) for name, value in _ASSIGNMENT.findall(text)}
            launch.ub_limit = launch.ub_limit or limits.get("ub_size")
            launch.cores = launch.cores or limits.get("block_dim")
        elif m := _SCORE.match(text):
            launch.scores[_case(m.group(3, 4, 5, 1, 2))] = int(m[6])
        elif m := _BLOCK.match(text):
            self.blocks.append(_Block(_group(m.groups())))
        elif m := _WINNER.match(text):
            group = _group(m.group(3, 4, 5)) if m[3] else (self.filling or self.current).group
            launch.winners[group] = LoggedCase(group, int(m[2]), bool(m[1]))
        elif m := _RESULT.match(text):
            launch.results[int(m[1])] = int(m[2])
        elif m := _RESULT_COST.match(text):
            launch.result_costs[int(m[1]), int(m[2])] = float(m[3])
        elif text.startswith("multicore"):
            launch.failures[self.current] = "cores"
        elif text.startswith("Failed") and self.filling is None:
            launch.failures.setdefault(self.current, "solver")
        elif text.startswith("Start GetTiling"):
            launch.started = True
        elif text.startswith("End GetTiling"):
            launch.ended = True

    def _inputs(self, m: re.Match[str]) -> None:
        self.current = LoggedCase(_group(m.group(2, 3, 4)) if m[2] else self.current.group, int(m[1]))
        self.filling, self.inputs = None, {}
        if self.blocks:
            self.blocks[-1].solves = True
        for name, value in _ASSIGNMENT.findall(m[5]):
            if name in PHASE_2_SIZES:
                self.inputs[name] = int(value)
            elif self.launch.shape.setdefault(name, int(value)) != int(value):
                self.launch.mixed_up = True

    def _value(self, name: str | None, value: float, case: LoggedCase) -> None:
        if self.filling != case:
            self.filling, self.launch.solves[case] = case, Solve(dict(self.inputs))
        solve = self.launch.solves[case]
        if name is None:
            solve.cost = value
        elif isinstance(value, float) or name.startswith(("AIV_", "AIC_")):
            solve.cycles[name] = value
        else:
            solve.values[name] = int(value)


def _case(groups: Sequence[str]) -> LoggedCase:
    return LoggedCase(_group(groups[:3]), int(groups[4]), bool(groups[3]))
