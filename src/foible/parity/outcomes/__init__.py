"""What an answer decides: a choice, a score, an amount or a tool call."""
