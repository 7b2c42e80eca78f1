"""The dispatcher itself: events in, events out.

It does no I/O and reads no clock, so one core serves a simulated day, a log and PubNub.
"""
