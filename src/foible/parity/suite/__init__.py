"""A suite file, and the prompts that it stands for."""

from foible.parity.suite.model import SHIPPED, Case, Suite, load_suite

__all__ = ["SHIPPED", "Case", "Suite", "load_suite"]
