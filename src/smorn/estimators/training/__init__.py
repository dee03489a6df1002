"""Levenberg-Marquardt training for networks with one hidden layer."""
