"""Counts which answers use which terms."""

from array import array
from collections.abc import Iterable, Mapping

import numpy as np
from scipy.sparse import csr_array


class Vocabulary:
    def __init__(self, terms_by_answer: Iterable[Mapping[str, str]]) -> None:
        """Each answer's terms map the form that is counted to a form that can be shown."""
        self.columns: dict[str, int] = {}
        self.spellings: list[str] = []
        used, ends = array("i"), array("i", [0])
        for terms in terms_by_answer:
            for term, spelling in terms.items():
                if term not in self.columns:
                    self.columns[term] = len(self.spellings)
                    self.spellings.append(spelling)
            used.extend(map(self.columns.__getitem__, terms))
            ends.append(len(used))
        shape = (len(ends) - 1, len(self.columns))
        self.uses = csr_array(
            (np.ones(len(used), dtype=np.int8), np.array(used), np.array(ends)), shape=shape
        )
        """Answers by terms."""
        self.answers = np.bincount(used, minlength=len(self.columns))
        """By column, how many answers use the term."""

    def count(self, term: str) -> int:
        return int(self.answers[self.columns[term]]) if term in self.columns else 0
