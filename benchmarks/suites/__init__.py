"""One module for each group of jobs; each has `run(bench)`."""
