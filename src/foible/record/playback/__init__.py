"""Run an application on the replies of a trace."""
