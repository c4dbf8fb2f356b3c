"""Maps the range of answers to a question: coverage, clusters, odd sentences and change from a baseline."""
