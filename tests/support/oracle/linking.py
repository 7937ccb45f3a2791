"""Which of a funnel's groups join."""

from collections import Counter, defaultdict


def components(pairs):
    """The connected sets of a graph, given its links."""
    group_of = {}
    for a, b in pairs:
        joined = group_of.get(a, {a}) | group_of.get(b, {b})
        group_of.update(dict.fromkeys(joined, joined))
    return {frozenset(group) for group in group_of.values()}


def connected(stars):
    return components((first, other) for first, *others in stars for other in others)


def own_key(record):
    """The least value of the first branch that has any."""
    first = next(filter(None, record), None)
    return min(first) if isinstance(first, list) else first


def link(branches, records, same=(), apart=()):
    """The final id of each funnel id, and counts of what was refused.

    Each record is the list of its values, one or a list for each branch. `same` and `apart` are
    pairs of the ids of groups, and do not contradict each other.
    """
    members = defaultdict(list)
    for record in records:
        as_lists = [each if isinstance(each, list) else [each] if each else [] for each in record]
        members[own_key(record)].append(as_lists)
    rank = {name: (list(map(bool, held[0])).index(True), name) for name, held in members.items()}
    groups = components([*((name, name) for name in members), *same])
    refused = Counter()

    def held(group, index):
        return {value for name in group for record in members[name] for value in record[index]}

    def allowed(parts, index):
        place = {name: part for part in parts for name in part}
        if any(a in place and b in place and place[a] != place[b] for a, b in apart):
            return False
        return all(
            len(held(frozenset().union(*parts), trusted))
            <= max(branches[trusted].get("limit", 1), *(len(held(p, trusted)) for p in parts))
            for trusted in range(index)
        )

    for index in [i for i, branch in enumerate(branches) if branch.get("link")]:
        holders = defaultdict(list)
        for group in groups:
            for value in held(group, index):
                holders[value].append(group)
        passing = [parts for parts in holders.values() if allowed(parts, index)]
        refused["contested"] += len(holders) - len(passing)
        for parts in connected(passing):
            joins = [parts]
            if not allowed(parts, index):
                refused["refused_sets"] += 1
                safe = [
                    star
                    for star in passing
                    if star[0] in parts and sum(min(map(rank.get, g))[0] < index for g in star) < 2
                ]
                joins = [each for each in connected(safe) if allowed(each, index)]
            for each in joins:
                groups = groups - each | {frozenset().union(*each)}
    return {name: min(group, key=rank.get) for group in groups for name in group}, refused
