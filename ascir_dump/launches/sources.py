"""How the sizes of a candidate, and the choice of one, came to be known."""

from typing import Literal

Source = Literal["log", "source", "predicted", "either", "largest", "set"]
LaunchOutcome = Literal["chosen", "failed", "cut off"]
