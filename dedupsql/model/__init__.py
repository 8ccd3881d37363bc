"""Models: their file format, and how they are fitted to data."""
