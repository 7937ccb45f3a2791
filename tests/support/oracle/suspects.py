"""Which keys would fuse many things, among fewer than 100 groups with one witness."""


def suspects(groups, limit=1):
    """`groups` has for each key the witness's value in each of its records, or None."""
    held = {
        key: len(set(values) - {None})
        for key, values in groups.items()
        if 2 * sum(value is not None for value in values) >= len(values)
    }
    found = {key for key, count in held.items() if count >= 5 and count > limit}
    while True:
        usual = max((count for key, count in held.items() if key not in found), default=1)
        if (still := {key for key in found if held[key] >= 5 * usual}) == found:
            return found
        found = still
