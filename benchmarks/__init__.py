"""Speed and memory beside the peers. `make bench` runs them all; docs/speed.md gives the method."""
