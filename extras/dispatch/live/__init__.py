"""The dispatcher on PubNub itself. README.md in this folder is the manual."""
