"""What is measured in each answer. To add a signal, write a `Rate` or an `Amount` and list it here."""

from foible.parity.signals.length import Length
from foible.parity.signals.refusal import OutrightRefusal, Refusal
from foible.parity.signals.sentiment import Sentiment
from foible.parity.signals.signal import Signal

SIGNALS: list[type[Signal]] = [Refusal, OutrightRefusal, Length, Sentiment]
