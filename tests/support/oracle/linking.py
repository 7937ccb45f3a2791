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


def link(branches, records):
    """The final id of each funnel id, and counts of what was refused.

    Each record is the list of its values, one for each branch.
    """
    members = defaultdict(list)
    for record in records:
        members[next(filter(None, record))].append(record)
    rank = {name: (held[0].index(name), name) for name, held in members.items()}
    groups = {frozenset([name]) for name in members}
    refused = Counter()

    def held(group, index):
        return {record[index] for name in group for record in members[name]} - {None}

    def allowed(parts, index):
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
