"""The `Graph` class, and the operations that it wires the stages into."""
