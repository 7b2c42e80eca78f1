"""The `live` command: the dispatcher on PubNub. README.md in this folder is the guide."""
