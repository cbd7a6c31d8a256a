"""A project's state: records of sent turns, terminal logs and approvals."""
