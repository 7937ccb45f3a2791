"""Stage 3: which shared columns may be keys, judged on samples."""
