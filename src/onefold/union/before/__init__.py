"""Second, what each resource did before the merge, and what the user must allow of that."""
