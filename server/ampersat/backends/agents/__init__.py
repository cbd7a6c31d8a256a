"""Runs coding agents, and talks to them in the Agent Client Protocol (ACP)."""
