"""Third, the keys of each combined type, and what becomes of the old ones."""
