"""Scores as pure functions on NumPy arrays. Performance is a fraction, energy is in kWh."""
