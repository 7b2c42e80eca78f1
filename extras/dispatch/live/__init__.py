"""The `live` command: the dispatcher on PubNub. README.md in this folder is the manual.

Nothing else uses the network. It may import `core` and `logs`.
"""
