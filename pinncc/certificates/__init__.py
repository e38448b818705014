"""Proved error bounds. docs/certificates.md derives them."""
