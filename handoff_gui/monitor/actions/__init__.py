"""Operators' actions. The window, the command line and Python all call `plan` and then `apply`."""

from handoff_gui.core.recovery.rulings import Choice
from handoff_gui.monitor.diagnosis.problems import Action

from .applying import Result, StepResult, apply
from .planning import plan
from .plans import Answers, Need, Plan, Step

__all__ = ["Action", "Answers", "Choice", "Need", "Plan", "Result", "Step", "StepResult", "apply", "plan"]
