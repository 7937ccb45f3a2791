"""Datasets of fragments in SQLite or PostgreSQL, laid out as followthemoney-store has them."""
