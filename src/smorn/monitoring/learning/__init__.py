"""From healthy history to a model."""
