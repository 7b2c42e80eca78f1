"""A GPS dispatcher, and three ways to feed it. README.md in this folder is the guide."""
