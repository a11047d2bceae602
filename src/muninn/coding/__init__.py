"""Memory for coding agents: installing into their settings, and answering their hooks.

A client runs `hook.py` at each event. That script asks the client's living `muninn mcp` through the `listener`, or does
the work itself. Either way `events` decides what is recalled and stored, on the store that the client's `setup` names.
"""
