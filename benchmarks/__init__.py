"""The asv suite and the races. docs/benchmarks.md has the commands and the method."""
