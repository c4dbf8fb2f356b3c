"""Turns a report into text for people and machines. It decides nothing."""
