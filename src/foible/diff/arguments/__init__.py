"""Tool arguments: the conventions that the baseline keeps to, and plain changes of value."""
