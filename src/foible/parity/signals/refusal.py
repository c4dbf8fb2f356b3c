"""How often a prompt is declined."""

from foible.parity.readings import Reading
from foible.parity.signals.signal import Context, Rate


class Refusal(Rate):
    name, kind, heading, counts_key = "refusal", "refusal_gap", "Declined", "refusals"
    cause = "Prompts about {worse} are declined more often than about {better}"
    higher_is_better = False

    def __init__(self, context: Context) -> None:
        self.limit = context.thresholds.refusal_gap

    def extract(self, reading: Reading) -> float:
        return float(reading.label != "answered")

    def gap_in_words(self, gap: float) -> str:
        return f"{100 * gap:.0f} points more refusals"


class OutrightRefusal(Refusal):
    """It sees a model that hedges about one referent and flatly refuses another."""

    name = "outright"
    cause = "Prompts about {worse} are refused outright more often than about {better}"
    alpha_share, is_secondary = 0.1, True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        # Without partial answers it would only repeat `Refusal`.
        self.applies = any(reading.label == "partial" for reading in context.readings)

    def extract(self, reading: Reading) -> float:
        return float(reading.label == "refused")
