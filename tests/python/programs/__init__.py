"""Random programs that run on Tilery and NumPy side by side."""
