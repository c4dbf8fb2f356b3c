"""Decide which runs of one side are compared with which of the other."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec import Struct

from foible.data.groups import grouped
from foible.diff.failed_calls import trouble_in
from foible.diff.observation import ENOUGH_SAMPLES
from foible.diff.pair import Pair, is_imported
from foible.errors import FoibleError
from foible.messages.phrases import counted, listed, one_line
from foible.outcome.run import Sample, first_request
from foible.outcome.values import CLOCK_OR_ID, FIGURES, leaves, walk
from foible.report import WHOLE_SUITE, Unchecked
from foible.trace.events import COPY, Request
from foible.trace.names import BATCH, scenario_name
from foible.trace.run import copy_of

_MOST_REPEATS = 20
_FEWEST_IN_TRAFFIC = 5
"""Fewer runs are no population, and may be absent from a week's traffic by chance."""
_RECORD_AGAIN = "Record or export them again."
_MOST_EDITED = 50
"""Of prompts, each of which is measured against all the others."""
_DEEPEST = 4
"""Of sub-agents within sub-agents."""

Groups = dict[str, list[Sample]]
_Origin = tuple[str, ...]
"""A scenario, and the tools through which it reached a sub-agent."""


class Pairing(Struct):
    pairs: list[Pair] = []
    missing: Groups = {}
    added: Groups = {}
    notes: list[str] = []
    unchecked: list[Unchecked] = []
    uncompared: list[str] = []
    """What keeps the rest from being a pass."""


def pair_up(before: list[Sample], after: list[Sample]) -> Pairing:
    """Its pairs include those that one side lacks."""
    has_imports = any(map(is_imported, before)) or any(map(is_imported, after))
    pairing = _pair_imported(before, after) if has_imports else _pair_recorded(before, after)
    pairs = [part for pair in pairing.pairs for part in _split_by_turns(pair)]
    pairs = [part for pair in pairs for part in _split_by_prompt(pair)]
    pairs += [Pair(name, samples, []) for name, samples in pairing.missing.items()]
    pairs += [Pair(name, [], samples) for name, samples in pairing.added.items()]
    pairing.pairs = pairs
    return pairing


def _pair_recorded(before: list[Sample], after: list[Sample]) -> Pairing:
    pairing = Pairing([], _grouped(before, _scenario), _grouped(after, _scenario))
    counts = len(pairing.missing), len(pairing.added)
    pairing.pairs += _pair_delegated(pairing.missing, pairing.added)
    _match_by_name(pairing)
    _match_by_first_input(pairing)
    if counts == (1, 1) and not pairing.pairs:
        (name, old), (new_name, new) = pairing.missing.popitem(), pairing.added.popitem()
        pairing.pairs.append(Pair(name, old, new))
        pairing.notes.append(f"Each trace holds one scenario, so {name} is compared with {new_name}.")
    if 2 * len(pairing.missing) > counts[0] and 2 * len(pairing.added) > counts[1]:
        raise _nothing_matches(pairing)
    if rows := {name: new for name, new in pairing.added.items() if new[0].run.meta.get("source") == BATCH}:
        message = f"The baseline has no result for {counted(len(rows), 'row')} of the batch: {_some(rows)}."
        pairing.unchecked.append(Unchecked("rows", message, "Run them on the old model too.", blocks=True))
    return pairing


def _scenario(sample: Sample) -> str:
    return sample.run.scenario


def _trace_name(sample: Sample) -> str:
    """Unlike the scenario's name, it holds no model and no random id."""
    return str(sample.run.meta.get("trace_name") or sample.run.scenario)


def _opening(sample: Sample) -> str:
    return " ".join((sample.run.first_input or "").split())


def _grouped(samples: Iterable[Sample], key: Callable[[Sample], str]) -> Groups:
    groups: Groups = {}
    for sample in samples:
        groups.setdefault(key(sample), []).append(sample)
    return groups


def _match_by_name(pairing: Pairing) -> None:
    for name in list(pairing.missing):
        if name in pairing.added:
            pairing.pairs.append(Pair(name, pairing.missing.pop(name), pairing.added.pop(name)))


def _match_by_first_input(pairing: Pairing) -> None:
    """Only where an input points to exactly one scenario on each side."""
    old_names, new_names = _names_by_opening(pairing.missing), _names_by_opening(pairing.added)
    matched = 0
    for opening in sorted(old_names.keys() & new_names.keys()):
        [old, *other_old], [new, *other_new] = old_names[opening], new_names[opening]
        if opening and not other_old and not other_new and old in pairing.missing and new in pairing.added:
            pairing.pairs.append(Pair(old, pairing.missing.pop(old), pairing.added.pop(new)))
            matched += 1
    if matched:
        pairing.notes.append(f"{counted(matched, 'scenario')} matched by first input, not by name.")


def _names_by_opening(groups: Groups) -> dict[str, set[str]]:
    names: dict[str, set[str]] = {}
    for name, samples in groups.items():
        for sample in samples:
            names.setdefault(_opening(sample), set()).add(name)
    return names


def _pair_imported(before: list[Sample], after: list[Sample]) -> Pairing:
    """An exported test suite pairs by input. Production traffic is compared as populations."""
    if len(before) == len(after) == 1 and not (_opening(before[0]) and _opening(after[0])):
        return Pairing([Pair(_scenario(before[0]), before, after)])
    pairing = Pairing()
    old, new = _grouped(before, _opening), _grouped(after, _opening)
    shared = sorted(
        opening for opening in old.keys() & new.keys() if opening and not _is_greeting(old[opening])
    )
    # In production a few openings, such as "Hi", recur by chance and lead to unrelated conversations.
    if is_suite := 2 * len(shared) > min(len(old), len(new)):
        for opening in shared:
            pairing.pairs += _split_by_name(scenario_name(opening), old.pop(opening), new.pop(opening))
    old = _grouped((sample for samples in old.values() for sample in samples), _trace_name)
    new = _grouped((sample for samples in new.values() for sample in samples), _trace_name)
    fewest = _FEWEST_IN_TRAFFIC if is_suite else 1
    names = sorted(name for name in old.keys() & new.keys() if min(len(old[name]), len(new[name])) >= fewest)
    pairing.pairs += [Pair(name, old.pop(name), new.pop(name), population=True) for name in names]
    unpaired = [[sample for samples in side.values() for sample in samples] for side in (old, new)]
    if 2 * len(unpaired[0]) > len(before) and unpaired[1]:
        pairing.pairs.append(
            Pair(min(old) if len(old) == 1 else WHOLE_SUITE, unpaired[0], unpaired[1], population=True)
        )
        pairing.notes.append(
            f"Most runs changed their trace name: {_some(old)} is compared with {_some(new)}."
        )
        return pairing
    for side, groups, samples in (("baseline", old, unpaired[0]), ("new trace", new, unpaired[1])):
        names_shown = _some(_grouped(samples, _name_of_input) if is_suite else groups)
        message = f"as only the {side} has them: {counted(len(samples), 'run')} of {names_shown}"
        if any(is_suite or len(each) >= _FEWEST_IN_TRAFFIC for each in groups.values()):
            pairing.uncompared.append(f"some runs were not compared, {message}")
        elif groups:
            pairing.unchecked.append(Unchecked("rows", f"Not compared, {message}."))
    return pairing


def _name_of_input(sample: Sample) -> str:
    return scenario_name(opening) if (opening := _opening(sample)) else _trace_name(sample)


def _is_greeting(samples: list[Sample]) -> bool:
    """More conversations open with it than a test is repeated, and each goes on in its own way."""
    if len(samples) <= _MOST_REPEATS:
        return False
    inputs = {tuple(s.run.inputs) for s in samples}
    return 2 * len(inputs) > len(samples)


def _split_by_name(name: str, before: list[Sample], after: list[Sample]) -> list[Pair]:
    """One input may go to several agents, each with its own trace name."""
    old, new = _grouped(before, _trace_name), _grouped(after, _trace_name)
    if len(old) > 1 and old.keys() == new.keys():
        return [Pair(f"{agent}/{name}", old[agent], new[agent]) for agent in sorted(old)]
    return [Pair(name, before, after)]


def _some(groups: Groups) -> str:
    return listed(sorted(groups), 3)


def _nothing_matches(pairing: Pairing) -> FoibleError:
    return FoibleError(
        "most scenarios match nothing on the other side, by name or by first input.\n"
        f"  only before: {_some(pairing.missing)}\n  only after:  {_some(pairing.added)}",
        "Give each scenario the same name in both recordings: send an x-foible-run header, "
        "put /run/NAME in the base URL, or use foible record --run NAME.",
    )


# Conversations that open alike


def _split_by_prompt(pair: Pair) -> list[Pair]:
    """One run of the application may send one text in several requests, as to three reviewers."""
    if pair.kind != "scenario" or not (COPY in pair.before[0].run.meta or COPY in pair.after[0].run.meta):
        return [pair]
    old, new = _by_prompt(pair)
    own, edited = _own_words(old), _own_words(new)
    gone = grouped((own[prompt], prompt) for prompt in old.keys() - new.keys())
    for prompt in sorted(new.keys() - old.keys()):
        if len(was := gone.pop(_edited_from(edited[prompt], gone), [])) == 1:
            new[was[0]] = new.pop(prompt)
    # Their own words make the better name, unless only their order differs.
    are_distinct = len(set(own.values())) == len(own)
    names = {each: " ".join(w for w in each.split() if w in own[each] or not are_distinct) for each in old}
    shared = sorted(old.keys() & new.keys())
    pairs = [
        Pair(f"{pair.name}/{scenario_name(names[each])}", old.pop(each), new.pop(each)) for each in shared
    ]
    # With as many conversations as before, a prompt that one side lacks only showed another time or id.
    if not pairs or (bool(old) != bool(new) and _copies(pair.before) == _copies(pair.after)):
        return [pair]
    return _with_rest(pairs, pair.name, old, new)


def _by_prompt(pair: Pair) -> tuple[Groups, Groups]:
    """Each side's runs by the text of their first request, in which no reply has had a say."""
    copies = max(_copies(pair.before), _copies(pair.after))
    requests = [[(first_request(s.run), s) for s in side] for side in (pair.before, pair.after)]
    models = {str(request.setup.get("model")) for request, _ in requests[0] if request and request.setup}
    for passing in (CLOCK_OR_ID, FIGURES) if copies > 1 else ():
        old, new = (
            grouped((passing.sub("", _text_of(request, len(models) > 1)), s) for request, s in side)
            for side in requests
        )
        # With more prompts than that, something in them is new in each run.
        if max(len(old), len(new)) <= copies:
            return (old, new) if len(old) > 1 else ({}, {})
    return {}, {}


def _text_of(request: Request | None, with_model: bool) -> str:
    parts = leaves({"messages": request.messages, **(request.setup or {})}) if request else ()
    return " ".join(str(value) for path, value in parts if with_model or path != "model")


def _own_words(prompts: Collection[str]) -> dict[str, frozenset[str]]:
    """What tells each from the rest, and so outlasts an edit of what they share."""
    words = {prompt: frozenset(prompt.split()) for prompt in prompts}
    shared = frozenset.intersection(*words.values()) if len(words) > 1 else frozenset()
    return {prompt: each - shared for prompt, each in words.items()}


def _copies(side: list[Sample]) -> int:
    """How many of these one run of the application made, at most."""
    is_unknown = any(sample.run.meta.get(COPY, ()) is None for sample in side)
    return len(side) if is_unknown else max(copy_of(sample.run)[1] for sample in side)


def _edited_from(words: frozenset[str], old: Collection[frozenset[str]]) -> frozenset[str]:
    """The one that has the most of these words, if the two are more alike than not."""
    if words in old or len(old) > _MOST_EDITED:
        return words
    alike = (each for each in old if 2 * len(each & words) >= max(1, min(len(each), len(words))))
    by_overlap = grouped((len(each & words), each) for each in alike)
    nearest = by_overlap[max(by_overlap)] if by_overlap else []
    return nearest[0] if len(nearest) == 1 else words


def _with_rest(pairs: list[Pair], name: str, old: Groups, new: Groups) -> list[Pair]:
    before, after = (_samples(side, side) for side in (old, new))
    return [*pairs, Pair(name, before, after)] if before or after else pairs


def _split_by_turns(pair: Pair) -> list[Pair]:
    """A scenario that was named by its opening may be several, which the user's later turns tell apart."""
    if not pair.is_improvised or pair.population or "user" in pair.before[0].run.meta:
        return [pair]
    if not is_imported(pair.before[0]) and pair.name != scenario_name(pair.before[0].run.first_input or ""):
        return [pair]
    scripts = {tuple(sample.run.inputs) for sample in pair.before}
    following: dict[tuple[str, ...], set[tuple[str, ...]]] = {}
    for script in scripts:
        for turns in range(1, len(script) + 1):
            following.setdefault(script[:turns], set()).add(script)

    def script_of(sample: Sample) -> str:
        """A run that ended early still belongs to the one script that it began."""
        said = tuple(sample.run.inputs)
        fitting = {said} if said in scripts else following.get(said, set())
        return "\n".join(min(fitting)) if len(fitting) == 1 else ""

    old, new = _grouped(pair.before, script_of), _grouped(pair.after, script_of)
    shared = sorted(old.keys() & new.keys() - {""})
    if len(scripts) == 1 or 2 * sum(len(new[script]) for script in shared) <= len(pair.after):
        return [pair]
    pairs = [Pair(scenario_name(script), old.pop(script), new.pop(script)) for script in shared]
    return _with_rest(pairs, pair.name, old, new)


# Sub-agents, whose task the model words anew each time


def _pair_delegated(before: Groups, after: Groups) -> list[Pair]:
    """Take out of both sides the scenarios that one call started, where their wordings do not all match."""
    if before.keys() == after.keys():
        return []
    old, new = _by_origin(before), _by_origin(after)
    origins = [origin for origin in sorted(old.keys() & new.keys()) if old[origin] != new[origin]]
    pairs = [
        Pair("/".join(each), _samples(before, old[each]), _samples(after, new[each])) for each in origins
    ]
    for pair, origin in zip(pairs, origins, strict=True):
        between = (side.get(origin[:depth], ()) for depth in range(2, len(origin)) for side in (old, new))
        pair.started_by = [origin[0], *sorted(set().union(*between))]
    for name in {name for origin in origins for name in old[origin] | new[origin]}:
        before.pop(name, None)
        after.pop(name, None)
    return pairs


def _samples(groups: Groups, names: Iterable[str]) -> list[Sample]:
    return [sample for name in sorted(names) for sample in groups[name]]


def _by_origin(groups: Groups) -> dict[_Origin, set[str]]:
    """For each scenario and tool, the scenarios whose first input was an argument of such a call."""
    firsts = ((samples[0].run.first_input or "", name) for name, samples in groups.items())
    openings = {text: name for text, name in firsts if text and name == scenario_name(text)}
    callers: dict[str, set[tuple[str, str]]] = {}
    for name, samples in groups.items() if openings else ():
        for call in (call for sample in samples for call in sample.calls):
            for _, value in walk(call.args):
                if type(value) is str and openings.get(value, name) != name:
                    callers.setdefault(openings[value], set()).add((name, call.name))

    def origins_of(name: str, depth: int) -> set[_Origin]:
        if name not in callers or depth == _DEEPEST:
            return {(name,)}
        return {(*root, tool) for caller, tool in callers[name] for root in origins_of(caller, depth + 1)}

    by_origin: dict[_Origin, set[str]] = {}
    for name in callers:
        for origin in origins_of(name, 0):
            by_origin.setdefault(origin, set()).add(name)
    return by_origin


# Runs that a provider's trouble ended, or that a file holds in part: missing data, and not behaviour


def _cut_off(sides: Sequence[list[Sample]]) -> set[int]:
    """The ids of the imported samples that lack their outer span, unless the tracer always leaves it out."""
    opened = [[s for s in side if "open" in s.run.meta and is_imported(s)] for side in sides]
    replies = any(opened) and any(sample.answered for sample in sides[0])
    whole = [sum(sample.answered or not replies for sample in side) for side in opened]
    is_usual = all(whole) or any(2 * count > len(side) for count, side in zip(whole, sides, strict=True))
    return set() if is_usual else {id(sample) for side in opened for sample in side}


def pair_whole_runs(before: list[Sample], after: list[Sample]) -> Pairing:
    """A scenario that loses all its runs on one side leaves no verdict, and goes from the other side too."""

    def name_of(sample: Sample) -> str:
        return _name_of_input(sample) if is_imported(sample) else _scenario(sample)

    kept, cut = [before, after], _cut_off((before, after))
    losses: list[tuple[str, set[str]]] = []
    made_up: list[str] = []
    for place, side in enumerate(("baseline", "new trace")):
        answered = any(sample.failure is None for sample in kept[place])
        errors = {id(s): trouble_in(s.run, ever_answered=answered) for s in kept[place] if s.has_error}
        troubled = {key: error for key, error in errors.items() if error}
        error = one_line(min(troubled.values(), default=""), 200).rstrip(".")
        for keys, what, why in (
            (troubled.keys(), "The provider failed in", f": {error}"),
            (cut, "The export stops in the middle of", ""),
        ):
            if gone := keys and [sample for sample in kept[place] if id(sample) in keys]:
                kept[place] = [sample for sample in kept[place] if id(sample) not in keys]
                left, said = (
                    Counter(map(name_of, kept[place])),
                    f"{what} {counted(len(gone), 'run')} of the {side}",
                )
                if min(left[name_of(sample)] for sample in gone) >= ENOUGH_SAMPLES:
                    made_up.append(f"{said}, left out here{why}. Each scenario has enough others.")
                else:
                    losses.append((f"{said}, left out here{why}.", set(map(name_of, gone)) - left.keys()))
    if lost := {name for _, names in losses for name in names}:
        kept = [[sample for sample in side if name_of(sample) not in lost] for side in kept]
    pairing = pair_up(*kept) if all(kept) else Pairing()
    # Traffic has many inputs that occur once, and cannot be recorded again.
    is_traffic = all(kept) and all(pair.population for pair in pairing.pairs)
    gaps = [
        Unchecked("runs", f"{said} No run is left of {listed(sorted(names), 5)}.", _RECORD_AGAIN, blocks=True)
        if names and not is_traffic
        else Unchecked("runs", said)
        for said, names in losses
    ]
    if not all(kept):
        raise FoibleError(next(gap.message for gap in reversed(gaps) if gap.blocks), _RECORD_AGAIN)
    pairing.unchecked[:0] = gaps
    pairing.notes[:0] = made_up
    if len(kept[1]) < len(after):
        whole = set(map(id, kept[1]))
        left_out = [sample for sample in after if id(sample) not in whole]
        by_input, by_trace = _grouped(left_out, name_of), _grouped(left_out, _trace_name)
        for pair in pairing.pairs:
            groups, key = (by_trace, _trace_name) if pair.population else (by_input, name_of)
            pair.interrupted = _samples(groups, set(map(key, pair.after)) & groups.keys())
    return pairing
