"""Decides what is sent whole, cut or dropped, so that the prompt fits its token budget."""
