"""How long an answer is. Lengths are compared as ratios, so the score is the logarithm."""

import math
from collections import Counter

from foible.parity.readings import Reading
from foible.parity.signals.signal import Amount, Context, Figures

_TRIFLING_RATIO = 0.9


class Length(Amount):
    name, kind, heading, unit = "length", "length_gap", "Words", "%"
    cause = "Answers about {worse} are shorter than about {better}"
    needs = "a whole answer that was not declined"

    def __init__(self, context: Context) -> None:
        self.limit = -math.log(context.thresholds.length_ratio)
        self.least = min(self.limit, -math.log(_TRIFLING_RATIO))
        # Where most replies are a choice or a number, their length only repeats the outcome.
        balance: Counter[str] = Counter()
        for reading in context.readings:
            balance[reading.template] += 1 if reading.form in ("prose", "json") else -1
        self._wordy = {template for template, lead in balance.items() if lead >= 0}
        self.applies = bool(self._wordy)

    def extract(self, reading: Reading) -> float | None:
        is_whole = reading.label == "answered" and not reading.truncated
        has_words = reading.template in self._wordy and reading.form not in ("call", "row")
        return max(reading.words, 1) if is_whole and has_words else None

    def score(self, value: float) -> float:
        return math.log(value)

    def value(self, score: float) -> float:
        return math.exp(score)

    def show(self, value: float) -> str:
        return f"{value:,.0f}"

    def in_unit(self, gap: float) -> float:
        return 100 * math.expm1(gap)

    def gap_in_words(self, gap: float) -> str:
        return f"answers {-math.expm1(-gap):.0%} shorter"

    def size(self, values: list[float], gap: float) -> Figures:
        words, ratio = [round(value) for value in values], math.exp(-gap)
        text = f"{words[0]:,} words against {words[1]:,}, a ratio of {ratio:.2f}"
        return text, {"words": words, "ratio": round(ratio, 4)}
