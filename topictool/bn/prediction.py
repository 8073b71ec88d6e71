"""`predict` and `evaluate`: a network put to work on a table of cases."""

from topictool.bn.scorecard import Scorecard as Scorecard
