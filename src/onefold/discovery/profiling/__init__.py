"""Stage 2: what each column looks like, and which columns share values."""
