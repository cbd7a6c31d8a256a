"""Runs coding agents, and talks to them in the Agent Client Protocol (ACP).

`pool.py` lends out a running `Agent` (`agent.py`), which opens sessions and runs a prompt in one. `prompting.py` and
`updates.py` turn what the agent sends into the events of `interface.py`, and `process.py` carries the messages.
The protocol's SDK is slow to load, so the pool imports `agent.py` only when an agent starts.
"""
