"""Data on disk: the splits that the papers use, and small sets in the datasets' real formats."""
