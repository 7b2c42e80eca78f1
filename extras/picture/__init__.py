"""The routes as an SVG picture."""
