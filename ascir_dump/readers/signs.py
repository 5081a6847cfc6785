"""Search bytes for any of several words at once, much faster than a regular expression does."""

from ahocorasick_rs import BytesAhoCorasick, MatchKind


class Signs:
    def __init__(self, *words: bytes) -> None:
        self._automaton = BytesAhoCorasick(words, MatchKind.LeftmostFirst)  # the other kinds use no vector instructions

    def positions(self, text: bytes) -> list[int]:
        return [start for _, start, _ in self._automaton.find_matches_as_indexes(text)]

    def are_in(self, text: bytes) -> bool:
        return bool(self._automaton.find_matches_as_indexes(text))
