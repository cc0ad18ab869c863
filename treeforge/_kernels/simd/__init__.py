"""Vector routines in C, and the choice of an instruction set."""
