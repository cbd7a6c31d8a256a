"""Sets up editors for `ampersat setup`, and inspects them for `ampersat doctor`. Each editor has a module."""
