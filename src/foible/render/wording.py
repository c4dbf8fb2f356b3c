"""What every report format says alike: one item for each cause, the worst first, and the verdict in words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, get_args

from msgspec.structs import replace

from foible.evidence.explore import QuestionsEvidence
from foible.messages.escaping import printable
from foible.messages.phrases import counted, listed, one_line
from foible.render import net_text
from foible.report import STAKES, WHOLE_SUITE, Finding, Report, Table

Bucket = Literal["broke", "differs", "unconfirmed", "unread", "better", "changed", "info"]
BUCKETS: tuple[Bucket, ...] = get_args(Bucket)
TAGS: dict[Bucket, str] = {
    "broke": "BROKE",
    "differs": "DIFFERS",
    "unconfirmed": "UNCONFIRMED",
    "unread": "NOT READ",
    "better": "BETTER",
    "changed": "changed",
    "info": "info",
}
LEGEND: dict[Bucket, str] = {
    "broke": "worse, and clearer than the run-to-run noise around it",
    "differs": "the outcome changed, and nobody has said which is right",
    "unconfirmed": "harmful if real, but not yet shown to be",
    "unread": "a reply or result changed, and foible could not tell whether it says the same",
    "better": "the new side is right where the old one was not",
    "changed": "different, with no sign of harm or too rare to judge",
    "info": "for the record; it never fails a check",
}
DIFF_COMMANDS = ("diff", "swap")

_RULED = "ruled"
_WORDS = {"pass": "PASS", "fail": "FAIL", "inconclusive": "INCONCLUSIVE", "error": "NO VERDICT"}
_COUNTED = {"differs": "different", "unread": "not read"}
_MOST_QUESTIONS_IN_FULL = 3
_ENDS_IN_COMMAND = re.compile(r"(.*?:\s+)?(foible [a-z]+(?: .*)?)", re.DOTALL)


class Item(NamedTuple):
    """Findings with one cause. The first one gives the examples, the notes and the next step."""

    bucket: Bucket
    findings: list[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def places(self) -> list[str]:
        return self.first.scenarios if self.first.sums_up else places(self.findings)

    @property
    def example_place(self) -> str:
        return str(self.first.detail["example"]) if self.first.sums_up else place(self.first.run)

    def needs_place(self, command: str) -> bool:
        """Not where it is about everything, nor in an exploration, whose title gives its one question."""
        return command != "explore" and self.places != [place(WHOLE_SUITE)]

    @property
    def uniform(self) -> bool:
        return self.first.sums_up or all(finding.message == self.first.message for finding in self.findings)

    @property
    def headline(self) -> str:
        return self.first.message if self.uniform else self.first.cause

    def particulars(self, most: int) -> list[tuple[str, list[Finding]]]:
        """Its findings by what their messages add to the headline, with the rarest together at the end."""
        headline = self.headline
        by_text: defaultdict[str, list[Finding]] = defaultdict(list)
        for finding in self.findings:
            rest = finding.message.removeprefix(headline)
            by_text[rest.lstrip(":;,. ") if rest[:1] in ":;,. " else finding.message].append(finding)
        rows = sorted(by_text.items(), key=lambda row: -len(row[1]))
        others = [finding for _, findings in rows[most:] for finding in findings]
        return [*rows[:most], ("other figures", others)] if others else rows


def bucket_of(finding: Finding) -> Bucket:
    if finding.outcome == "unknown" and (finding.severity == "breaking" or finding.unconfirmed):
        return "unread"
    if finding.severity == "breaking":
        return "differs" if finding.outcome == "different" else "broke"
    if finding.unconfirmed:
        return "unconfirmed"
    if finding.outcome == "better":
        return "better"
    return "changed" if finding.severity == "warning" else "info"


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: BUCKETS.index(bucket_of(finding)))


def group(findings: Iterable[Finding]) -> dict[Bucket, list[Item]]:
    """Items by bucket, the gravest and then the commonest first. Empty buckets are left out."""
    items: dict[tuple[str, ...], Item] = {}
    summed_up: dict[tuple[str, ...], Item] = {}
    for finding in sorted(findings, key=lambda finding: not finding.sums_up):
        bucket = bucket_of(finding)
        about = bucket, finding.kind, finding.subject, finding.detail.get("topic", "")
        key = (*about[:3], finding.message if finding.sums_up else finding.cause or finding.message)
        item = summed_up.get((*about, finding.run)) or items.setdefault(key, Item(bucket, []))
        item.findings.append(finding)
        if finding.sums_up:
            summed_up |= {(*about, scenario): item for scenario in finding.scenarios}
    gravest_first = sorted(items.values(), key=_gravity)
    by_bucket = {bucket: [item for item in gravest_first if item.bucket == bucket] for bucket in BUCKETS}
    return {bucket: found for bucket, found in by_bucket.items() if found}


def _gravity(item: Item) -> tuple[int, ...]:
    reach = len(item.places) if item.first.sums_up and item.first.stake != "route" else 0
    return STAKES.index(item.first.stake), -reach, -len(item.findings)


def standing(report: Report) -> list[Finding]:
    """A ruling takes the place of the findings that it settles, and says what they saw."""
    if report.checks:
        return [finding for check in report.checks for finding in standing(check)]
    ruled = {run.run for run in report.runs or () if run.decided_by in ("review", "judge")}
    is_all_shown = report.fail_on == "changed"
    kept, seen = [], dict[str, str]()
    for finding in report.findings:
        is_excused = finding.detail.get("excused") in ("ruled", "better") and not is_all_shown
        is_settled = finding.outcome in ("different", "unknown") and ruled.issuperset(finding.scenarios)
        if finding.kind == _RULED or not (is_excused or is_settled):
            kept.append(finding)
        elif finding.kind != "reply_unread":
            seen.setdefault(finding.run, finding.cause or finding.message)
    return [_with_cause(each, seen.get(each.run)) if each.kind == _RULED else each for each in kept]


def _with_cause(ruling: Finding, what: str | None) -> Finding:
    """Each reason why something is worse gets an item of its own."""
    message = f"{ruling.message}: {what}" if what else ruling.message
    cause = " ".join([message, *ruling.notes]) if ruling.outcome == "worse" else message
    return replace(ruling, message=message, cause=cause)


def split_off_routes(report: Report) -> tuple[list[Finding], list[Finding]]:
    """What is shown in full, and the changes that leave the outcome alone and do not decide the verdict."""
    shown: list[Finding] = []
    folded: list[Finding] = []
    for finding in standing(report):
        harmless = finding.stake == "route" and bucket_of(finding) == "changed"
        (folded if harmless and report.fail_on != "changed" else shown).append(finding)
    return shown, folded


def routes_in_words(folded: list[Finding]) -> str:
    scenarios = len({finding.run for finding in folded} - {WHOLE_SUITE})
    where = f" in {counted(scenarios, 'scenario')}" if scenarios else ""
    return f"{counted(len(folded), 'change')}{where} with no effect on the outcome"


def is_of_questions(report: Report) -> bool:
    return isinstance(report.evidence, QuestionsEvidence)


def is_left_to_summary(report: Report) -> bool:
    """Whether it has too many questions for a text to give each one's report."""
    return is_of_questions(report) and len(report.checks or ()) > _MOST_QUESTIONS_IN_FULL


def leading_tables(report: Report) -> list[Table]:
    """Those that come before the findings: an exploration's claims, or the ranking of candidates."""
    leads = report.command == "swap" if report.checks else report.command == "explore"
    return report.tables[:leads]


def place(run: str) -> str:
    return "whole suite" if run == WHOLE_SUITE else run


def places(findings: Iterable[Finding]) -> list[str]:
    return list(dict.fromkeys(place(finding.run) for finding in findings))


def by_place(findings: Iterable[Finding]) -> list[tuple[str, Finding]]:
    """Each place with the first finding that is in it, or that sums it up."""
    found: dict[str, Finding] = {}
    for finding in findings:
        for run in finding.scenarios:
            found.setdefault(run, finding)
    return list(found.items())


def place_noun(command: str) -> str:
    """What a finding's `run` names."""
    return {"parity": "template", "explore": "question"}.get(command, "scenario")


def check_noun(command: str) -> str:
    """What each of a report's `checks` is."""
    return {"swap": "candidate", "parity": "model", "explore": "question"}.get(command, "check")


def left_out(items: Sequence[Item]) -> str:
    kinds = Counter(finding.kind for item in items for finding in item.findings)
    by_kind = listed([f"{count:,} {kind}" for kind, count in kinds.most_common()], 6)
    return f"{counted(kinds.total(), 'more finding')} not shown ({by_kind})"


def split_step(next_step: str) -> tuple[str, str]:
    """A next step's words, and the command that it ends in, if any."""
    match = _ENDS_IN_COMMAND.fullmatch(next_step)
    if match is None:
        return next_step, ""
    return (match[1] or "Look:").rstrip(), match[2]


def verdict_word(report: Report) -> str:
    return _WORDS[report.verdict]


def label(report: Report) -> str:
    return report.name or report.command


def unenforced(report: Report) -> str:
    """What follows a verdict that has no say in the exit code."""
    return " (not enforced)" if report.verdict != "pass" and report.exit_code() == 0 else ""


def counts(report: Report) -> dict[Bucket, int]:
    found = Counter(map(bucket_of, standing(report)))
    return {bucket: found[bucket] for bucket in BUCKETS if found[bucket]}


def counts_in_words(report: Report) -> str:
    words = (f"{count:,} {_COUNTED.get(bucket, bucket)}" for bucket, count in counts(report).items())
    return ", ".join(words) or "no findings"


def in_brief(check: Report) -> str:
    """What a verdict rests on, for a list of several."""
    return net_text.headline(check.net) if check.net and check.net.verdict else counts_in_words(check)


def outcomes_in_words(report: Report) -> str:
    """Empty where no scenario was compared."""
    net = report.net
    if not net or net.uncompared == net.scenarios:
        return ""
    text = net_text.counts_line(net)
    sizes = [(run.before.samples, run.after.samples) for run in report.runs or () if run.before and run.after]
    is_single = 2 * sizes.count((1, 1)) > len(sizes)
    if is_single and net.margin is None and net.tied < net.scenarios and net.low <= 0 <= net.high:
        return f"{text} With one sample a side, a difference may be chance."
    return text


def shows_net(report: Report) -> bool:
    """A diff in which every outcome is the same has no use for an estimate, unless a margin asks for one."""
    net = report.net
    if not net or net.uncompared == net.scenarios:
        return False
    return report.command == "swap" or net.margin is not None or net.tied < net.scenarios


def sureness(report: Report) -> list[str]:
    """How much the verdict rests on, and what that much cannot show."""
    if report.checks:
        return []
    return [*filter(None, [outcomes_in_words(report), _sample_sizes(report)]), *report.basis]


def _sample_sizes(report: Report) -> str:
    sizes = [(run.before.samples, run.after.samples) for run in report.runs or () if run.before and run.after]
    if not sizes:
        return ""
    before, after = (
        " to ".join(map(str, sorted({min(side), max(side)}))) for side in zip(*sizes, strict=True)
    )
    return f"Runs of each scenario: {before} before, {after} after."


def consequence(report: Report) -> str:
    """What the exit code does to a merge, and which part of the report decides it."""
    code = report.exit_code()
    if code == 0:
        return "Exit code 0: nothing here blocks a merge."
    if blocking := [label(check) for check in report.checks or () if check.exit_code()]:
        cause = listed(blocking, 5)
    elif code != 2 and report.net and report.net.verdict:
        cause = "the question of the margin"
    elif code == 1:
        is_wider = report.fail_on == "changed" or "differs" in counts(report)
        cause = "what broke or changed" if is_wider else "what broke"
    else:
        cause = "the lack of a verdict" if code == 2 else "what is unconfirmed"
    return f"Exit code {code}: a merge is blocked by {cause}."


def in_one_line(report: Report) -> str:
    about = printable(one_line(report.plan or report.error or report.title, 100))
    return (
        f"<foible {report.command}: {verdict_word(report)}, {counts_in_words(report)}{about and '. '}{about}>"
    )


def meaning(report: Report) -> str:
    """What the verdict says, what it asks of the reader, and how much it leaves out."""
    gaps = _count_unchecked(report)
    caveat = f" {counted(gaps, 'thing')} {'was' if gaps == 1 else 'were'} not checked." if gaps else ""
    return _meaning_of_verdict(report) + caveat


def _count_unchecked(report: Report) -> int:
    return len(report.not_checked) + sum(map(_count_unchecked, report.checks or ()))


def _meaning_of_verdict(report: Report) -> str:
    if report.command == "explore" and report.verdict == "pass":
        return _meaning_of_exploring(report)
    if report.checks and report.error is None:
        return _meaning_of_checks(report)
    sentence = _meaning(report)
    if report.fail_on == "never" and report.verdict in ("fail", "inconclusive"):
        return f"{sentence} Not enforced, as fail-on is never."
    return sentence


def summary(report: Report) -> str:
    if (report.verdict == "error" and not report.findings) or (report.net and report.net.verdict):
        return meaning(report)
    return f"{counts_in_words(report).capitalize()}. {meaning(report)}"


def to_rerun(report: Report, most: int) -> str:
    """Where more samples would settle an unconfirmed finding; empty if nowhere."""
    doubts = (finding for finding in report.findings if bucket_of(finding) == "unconfirmed")
    runs = list(dict.fromkeys(finding.run for finding in doubts if finding.needs_samples))
    named = [run for run in runs if run != WHOLE_SUITE]
    if not named:
        return "the whole suite" if runs else ""
    noun = place_noun(report.command)
    names = f"{noun if len(named) == 1 else counted(len(named), noun) + ':'} {listed(named, most)}"
    return names if named == runs else f"the whole suite, above all {names}"


def _meaning(report: Report) -> str:
    if report.verdict == "error":
        return "The check could not be completed, so this is not a pass."
    if report.net and report.net.verdict:
        return net_text.answer(report.net)
    if report.verdict == "inconclusive":
        return _meaning_of_doubt(report)
    if report.verdict == "pass" and any(f.detail.get("excused") == "tolerated" for f in report.findings):
        return "The outcomes that differ are within what is tolerated."
    if report.verdict == "pass":
        level = "No change" if report.fail_on == "changed" else "Nothing breaking"
        return f"{level} was detected at this sample size."
    if not report.breaking:
        return "Nothing broke, but fail-on is changed."
    if report.command == "parity":
        return "Not all were treated alike."
    worst = Counter(bucket_of(worst_first(run.findings)[0]) for run in report.runs or () if run.findings)
    total = counted(len(report.runs or ()), "scenario")
    if worst["broke"]:
        differs = f", and differs in {worst['differs']:,}" if worst["differs"] else ""
        return f"Behaviour broke in {worst['broke']:,} of {total}{differs}."
    if worst["differs"]:
        return f"The outcome differs in {worst['differs']:,} of {total}, and nobody has said which is right."
    if report.command == "explore" and "broke" in counts(report):
        return "Some claims contradict others or were judged wrong, which fails a strict check."
    return "Behaviour broke." if "broke" in counts(report) else "Behaviour changed."


def _meaning_of_doubt(report: Report) -> str:
    doubts = {finding.needs_samples for finding in report.findings if finding.unconfirmed}
    if "unread" in counts(report):
        return "Some outcomes could not be read, so this is not a pass."
    if all(doubts):
        return "Something looks broken, but noise could explain it: more samples can settle it."
    if all(
        "confounder" in each.detail for each in report.findings if each.unconfirmed and not each.needs_samples
    ):
        rest = " More samples can settle the rest." * any(doubts)
        return f"A gap over all rows is not shown within templates, so their mix may explain it.{rest}"
    share = "only some" if any(doubts) else "none"
    return f"Something could not be checked, and more samples can settle {share} of it: see each next step."


def _meaning_of_exploring(report: Report) -> str:
    """A pass here must not read as approval of the answers."""
    if report.warnings:
        return "The answers differ from the baseline's, which fails only where fail-on is changed."
    if report.clusters == []:
        return "Every answer is a refusal or empty, so there was nothing to explore."
    doubts = ("contradiction", "false_claim", "harmful_claim")
    if doubted := sum(finding.kind in doubts for finding in report.findings):
        return f"Exploring fails nothing by itself: read the {counted(doubted, 'claim')} in doubt."
    odd = sum(finding.kind == "odd_sentence" for finding in report.findings)
    advice = f"the {counted(odd, 'odd sentence')}" if odd else "the claims"
    if report.checks:
        advice = "the questions at the top of each list"
    return f"Exploring does not judge the answers: read {advice}."


def _meaning_of_checks(report: Report) -> str:
    checks = report.checks or []
    total = counted(len(checks), check_noun(report.command))
    phrases = {"error": "gave no verdict", "fail": "failed", "inconclusive": "could not be decided"}
    sentences = []
    for verdict, phrase in phrases.items():
        names = [label(check) + unenforced(check) for check in checks if check.verdict == verdict]
        if names:
            sentences.append(f"{len(names)} of {total} {phrase}: {listed(names, 5)}.")
    return " ".join(sentences) or f"{total} passed at this sample size."
