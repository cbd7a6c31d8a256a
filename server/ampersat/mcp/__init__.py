"""Serves a project's context to coding agents over the Model Context Protocol. Nothing else imports the MCP SDK."""
