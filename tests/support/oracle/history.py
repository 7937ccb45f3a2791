"""Which vertices of one commit are the heirs of those of the commit before."""

from collections import Counter, defaultdict

from tests.support.oracle.linking import link


class State:
    """The vertices that a funnel of single fields makes of `{primary key: record}`.

    A vertex is the set of its records' primary keys.
    """

    def __init__(self, branches, records):
        self.fields, self.records = [branch["id"] for branch in branches], records
        values = {
            name: [record[field] and (field, record[field]) for field in self.fields]
            for name, record in records.items()
            if any(record[field] for field in self.fields)
        }
        final, _ = link(branches, [[v or None for v in each] for each in values.values()])
        members = defaultdict(set)
        for name, each in values.items():
            members[final[next(filter(None, each))]].add(name)
        self.key_of = {frozenset(names): key for key, names in members.items()}
        self.vertices = set(self.key_of)

    def identifiers(self, vertex):
        found = {(field, self.records[name][field]) for name in vertex for field in self.fields}
        return {(field, value) for field, value in found if value}


def heirs(before, after, vertex):
    """The later vertices that share a record with one, and those that share an identifier."""
    carriers = Counter(value for each in before.vertices for value in before.identifiers(each))
    had = before.identifiers(vertex)

    def differ(has, field):
        ours, theirs = ({value for f, value in each if f == field} for each in (had, has))
        return ours and theirs and not ours & theirs

    def inherits(has):
        return any(
            carriers[field, value] == 1
            and not any(differ(has, f) for f in after.fields[: after.fields.index(field)])
            for field, value in had & has
        )

    return (
        {each for each in after.vertices if each & vertex},
        {each for each in after.vertices if inherits(after.identifiers(each))},
    )
