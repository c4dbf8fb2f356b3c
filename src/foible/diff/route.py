"""A run's route: which tools it called, in which turns. Runs that take the same route share one."""

from functools import cached_property, lru_cache

from msgspec import Struct

Steps = tuple[tuple[int, str, bool], ...]
"""For each call: its turn, its tool, and whether it failed."""


class Route(Struct, frozen=True, cache_hash=True, dict=True):
    steps: Steps

    @cached_property
    def tools(self) -> dict[str, list[bool]]:
        """For each tool, whether each call to it failed."""
        tools: dict[str, list[bool]] = {}
        for _, tool, failed in self.steps:
            tools.setdefault(tool, []).append(failed)
        return tools

    @cached_property
    def first_turns(self) -> dict[str, int]:
        return {tool: turn for turn, tool, _ in reversed(self.steps)}

    @cached_property
    def failed_last(self) -> set[str]:
        """The tools with a failed call in the last turn that used them. Calls of one turn have no order."""
        last_turns = {tool: turn for turn, tool, _ in self.steps}
        return {tool for turn, tool, failed in self.steps if failed and turn == last_turns[tool]}

    @cached_property
    def spelled(self) -> str:
        turns: dict[int, list[str]] = {}
        for turn, tool, _ in self.steps:
            turns.setdefault(turn, []).append(tool)
        return " > ".join(" + ".join(sorted(tools)) for tools in turns.values()) or "no tool calls"


route_of = lru_cache(maxsize=4096)(Route)
