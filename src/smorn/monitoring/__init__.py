"""Learning a plant from healthy history, and judging later rows."""
