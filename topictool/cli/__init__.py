"""The command line. Heavy imports stay inside commands, so that each loads only what it uses."""

import gc

# Searching for cycles as often as Python does by default slows imports and text analysis.
gc.set_threshold(100_000)
