"""Computes and stores embeddings, so that passages can be found by meaning."""
