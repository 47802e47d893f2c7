"""Operators' actions. The window, the command line and Python all call `plan` and then `apply`."""

from ...core.recovery import Choice
from ..problems import Action
from .applying import Outcome, Result, apply
from .planning import plan
from .plans import Answers, Need, Plan, Step

__all__ = ["Action", "Answers", "Choice", "Need", "Outcome", "Plan", "Result", "Step", "apply", "plan"]
