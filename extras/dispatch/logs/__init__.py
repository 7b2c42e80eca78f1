"""Event logs and journals: reading them, their checkpoint, and the `replay` command."""
