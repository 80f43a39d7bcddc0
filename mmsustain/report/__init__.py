"""Read runs, compare them, and render the comparison."""
