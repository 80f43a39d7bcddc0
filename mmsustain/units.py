"""Joules and seconds inside; these convert at the edges."""

J_PER_WH = 3600.0
J_PER_KWH = 3.6e6
