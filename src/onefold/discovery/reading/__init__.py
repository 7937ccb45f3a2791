"""Stage 1: what a user names, as tables of text."""
