"""Event logs and journals: reading them, their checkpoint, and the `replay` command.

It may import `core`, `day` and `reporting`.
"""
