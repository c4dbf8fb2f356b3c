"""Decide which gaps are real, across the suite and in one pair, and which answers to ask for next."""
