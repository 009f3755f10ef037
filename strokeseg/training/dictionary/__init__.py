"""Building the dictionary from public strokes, fonts, components and stroke sequences."""
