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

    def best(group):
        return min(map(rank.get, group))[0]

    def follow(groups, index):
        """The groups after one branch, and each refused value with its set; None if contested."""
        holders = defaultdict(list)
        for group in groups:
            for value in held(group, index):
                holders[value].append(group)
        shared = {value: parts for value, parts in holders.items() if len(parts) > 1}
        passing = {value: parts for value, parts in shared.items() if allowed(parts, index)}
        refused = dict.fromkeys(shared.keys() - passing.keys())
        for parts in connected(passing.values()):
            joins = [parts]
            if not allowed(parts, index):
                stars = {value: star for value, star in passing.items() if star[0] in parts}
                safe = [star for star in stars.values() if sum(best(g) < index for g in star) < 2]
                joins = [each for each in connected(safe) if allowed(each, index)]
                saved = [star for star in safe if any(star[0] in each for each in joins)]
                lost = [value for value, star in stars.items() if star not in saved]
                refused |= dict.fromkeys(lost, object())
            for each in joins:
                groups = groups - each | {frozenset().union(*each)}
        return groups, refused

    refusals = {}
    for index in [i for i, branch in enumerate(branches) if branch.get("link")]:
        groups, refusals[index] = follow(groups, index)

    group_of, loose = {name: group for group in groups for name in group}, set()
    for chain in components(same):
        for side in chain:
            better = {group_of[name] for name in chain if best(group_of[name]) < rank[side][0]}
            if group_of[side] in better and len(better) > 1:
                loose |= group_of[side]
    linked = {group for group in groups if not group & loose} | {frozenset([n]) for n in loose}
    groups = joined(linked, same, apart)
    changed = loose.union(*groups - linked)

    for index, first in refusals.items():
        after, again = follow(groups, index)
        near = {group for group in after if group & changed}
        names = frozenset().union(*near)
        groups = near | {group for group in groups if not group & names}
        lifted = held(names, index) - again.keys()
        refusals[index] = {v: cause for v, cause in (again | first).items() if v not in lifted}

    causes = [cause for refused in refusals.values() for cause in refused.values()]
    counts = Counter(contested=causes.count(None), refused_sets=len(set(causes) - {None}))
    return {name: min(group, key=rank.get) for group in groups for name in group}, counts
