"""First, what each type, relation, property and resource is called in the result."""
