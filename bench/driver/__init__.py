"""Runs bobbin and its peers turn about, and compares them. scripts/bench starts it."""
