"""Live dispatch on an in-process bus. README.md in this folder is the manual."""
