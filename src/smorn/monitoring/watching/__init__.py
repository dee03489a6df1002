"""Judging rows one after another."""
