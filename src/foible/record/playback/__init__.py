"""Answer an application from a trace, and notice where it asks for something else."""
