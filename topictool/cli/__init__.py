"""The command line. Heavy imports stay inside commands, so that each loads only what it uses."""
