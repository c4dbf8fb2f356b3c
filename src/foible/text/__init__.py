"""Reads text: sentences, words, numbers, dates, language, vectors, refusals and sentiment."""
