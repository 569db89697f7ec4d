"""Findings and their rendering, and the wording helpers that every layer shares."""
