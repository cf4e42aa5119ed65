"""What a BOS camera recorded, as a record of the pattern's displacements.

Its axes x and y are a picture's columns and rows, and its fields `dx` and `dy` lie along them, all in pixels.
"""
