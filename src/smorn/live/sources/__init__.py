"""Where live samples come from. Each source runs in a thread of its own, and only ever reads."""
