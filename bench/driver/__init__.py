"""Runs bobbin and its peers alternately, and compares them. scripts/bench starts it."""
