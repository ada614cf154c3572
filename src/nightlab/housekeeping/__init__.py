"""Freeing space in a lab without touching its evidence. See docs/studies.md."""
