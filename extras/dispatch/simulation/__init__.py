"""The `dispatch` command: play a day with simulated drivers, on a bus in place of PubNub."""
