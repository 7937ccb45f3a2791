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


def joined(groups, pairs, apart):
    """The groups as pairs of their members join them, but for a set that holds two `apart`."""
    group_of = {name: group for group in groups for name in group}
    for parts in components((group_of[a], group_of[b]) for a, b in pairs):
        whole = frozenset().union(*parts)
        if not any({a, b} <= whole for a, b in apart):
            groups = groups - parts | {whole}
    return groups


def own_key(record):
    """The least value of the first branch that has any."""
    first = next(filter(None, record), None)
    return min(first) if isinstance(first, list) else first


def link(branches, records, same=(), apart=()):
    """The final id of each funnel id, and counts of what was refused.

    Each record is the list of its values, one or a list for each branch. `same` and `apart` are
    pairs of the ids of groups.
    """
    members = defaultdict(list)
    for record in records:
        as_lists = [each if isinstance(each, list) else [each] if each else [] for each in record]
        members[own_key(record)].append(as_lists)
    rank = {name: (list(map(bool, held[0])).index(True), name) for name, held in members.items()}
    groups = {frozenset([name]) for name in members}
    contested, refused_sets = [], []
    alike = {name: group for group in joined(groups, same, apart) for name in group}

    def held(group, index):
        return {value for name in group for record in members[name] for value in record[index]}

    def opposed(parts):
        whole = frozenset().union(*parts)
        return any(alike[a] & whole and alike[b] & whole for a, b in apart)

    def allowed(parts, index):
        return not opposed(parts) and all(
            len(held(frozenset().union(*parts), trusted))
            <= max(branches[trusted].get("limit", 1), *(len(held(p, trusted)) for p in parts))
            for trusted in range(index)
        )

    for index in [i for i, branch in enumerate(branches) if branch.get("link")]:
        holders = defaultdict(list)
        for group in groups:
            for value in held(group, index):
                holders[value].append(group)
        shared = {value: parts for value, parts in holders.items() if len(parts) > 1}
        passing = [parts for parts in shared.values() if allowed(parts, index)]
        contested.append({v: parts for v, parts in shared.items() if parts not in passing})
        for parts in connected(passing):
            joins = [parts]
            if not allowed(parts, index):
                safe = [
                    star
                    for star in passing
                    if star[0] in parts and sum(min(map(rank.get, g))[0] < index for g in star) < 2
                ]
                joins = [each for each in connected(safe) if allowed(each, index)]
                saved = [star for star in safe if any(star[0] in each for each in joins)]
                refused_sets.append([s for s in passing if s[0] in parts and s not in saved])
            for each in joins:
                groups = groups - each | {frozenset().union(*each)}

    linked, groups = groups, joined(groups, same, apart)

    def is_settled(parts):
        """Whether `same` made one of those who share a value."""
        whole = frozenset().union(*parts)
        return any(whole <= group for group in groups) and not any(whole <= g for g in linked)

    for values in contested:
        waiting = [
            (value, min(others[0]))
            for value, parts in values.items()
            if frozenset([value]) in groups.intersection(parts) and not opposed(parts)
            if is_settled(others := [part for part in parts if part != {value}])
        ]
        groups = joined(groups, waiting, apart)
    refused = Counter(
        contested=sum(not is_settled(parts) for each in contested for parts in each.values()),
        refused_sets=sum(not all(map(is_settled, stars)) for stars in refused_sets),
    )
    return {name: min(group, key=rank.get) for group in groups for name in group}, refused
