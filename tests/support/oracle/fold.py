"""Which value of a property survives."""

from tests.support.oracle.identity import is_empty


def survivor(name, rule, said, default):
    """One property's value, from (resource, values) pairs in fragment order."""
    said = [(resource, values) for resource, values in said if not is_empty(values.get(name))]
    offered = [values[name] for _, values in said]
    if not said:
        return None
    if rule == "all":
        return list(dict.fromkeys(offered))
    if rule in ("min", "max"):
        return min(offered) if rule == "min" else max(offered)

    def merit(claim):
        resource, values = claim
        match rule:
            case "longest":
                return len(str(values[name]))
            case "most_frequent":
                return offered.count(values[name])
            case {"latest": clock}:
                return () if is_empty(values.get(clock)) else (values[clock],)
            case {"prefer": resources}:
                return -[*resources, resource].index(resource)
        return 0

    first_wins = (rule if rule in ("first", "last") else default) == "first"
    return max(said if first_wins else reversed(said), key=merit)[1][name]


def fold(rules, said, default):
    values = {name: survivor(name, rule, said, default) for name, rule in rules.items()}
    return {name: value for name, value in values.items() if value is not None}
