"""Meters, phases and a budget, into the record."""
