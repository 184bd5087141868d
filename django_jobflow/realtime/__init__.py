"""The WebSocket: one poller for each server process, and a light task for each socket."""

PATH = "ws/jobflow/"
