"""Renders a report as one offline page."""

from foible.render.html.page import render

__all__ = ["render"]
