"""Defines the data behind a report's plots and lists. These shapes are not part of the JSON contract."""
