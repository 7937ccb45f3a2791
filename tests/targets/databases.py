"""Each database as its user sees it, through its own driver and none of onefold's code."""

import json
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from tests.targets.servers import BOLT_PASSWORD

OWN = {"_id", "_key", "_source", "_target", "_onefold", "_ID", "_LABEL", "_SRC", "_DST"}


def vertex(type, id, properties):
    return {"kind": "vertex", "type": type, "id": id, "properties": _filled(properties)}


def edge(source_type, source, relation, target_type, target, properties):
    ends = {"source_type": source_type, "source": source, "target_type": target_type}
    is_named = relation != f"{source_type}__{target_type}"
    rest = {"relation": relation if is_named else None, "properties": _filled(properties)}
    return {"kind": "edge", **ends, "target": target, **rest}


def _filled(properties):
    return {k: v for k, v in properties.items() if v is not None and k not in OWN}


def in_order(lines):
    return sorted(lines, key=lambda line: json.dumps(line, sort_keys=True, default=str))


def _edge_in_table(name, source, target, properties):
    source_type, *relation, target_type = name.split("__")
    return edge(source_type, source, (relation or [name])[0], target_type, target, properties)


class Postgres:
    name = "postgres"

    def __init__(self, uri):
        self.uri = uri

    def run(self, statement):
        import psycopg

        with psycopg.connect(self.uri, row_factory=psycopg.rows.dict_row) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def tables(self):
        found = self.run("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        return {row["tablename"] for row in found}

    def graph(self):
        lines = []
        for name in self.tables() - {"_onefold"}:
            for row in self.run('SELECT * FROM "{}"'.format(name.replace('"', '""'))):
                if "_id" in row:
                    lines.append(vertex(name, row["_id"], row))
                elif "_source" in row:
                    lines.append(_edge_in_table(name, row["_source"], row["_target"], row))
        return in_order(lines)

    def commits(self):
        return [row["commit"] for row in self.run("SELECT commit FROM _onefold")]


class CypherDatabase:
    def graph(self):
        nodes = self.run("MATCH (n) RETURN labels(n), properties(n)")
        edges = self.run(
            "MATCH (a)-[e]->(b) RETURN labels(a), a._id, type(e), labels(b), b._id, properties(e)"
        )
        return in_order(
            [vertex(label, p.get("_id"), p) for (label,), p in nodes if label != "_onefold"]
            + [edge(a, source, r, b, target, p) for (a,), source, r, (b,), target, p in edges]
        )

    def commits(self):
        return [commit for (commit,) in self.run("MATCH (n:_onefold) RETURN n.`commit`")]


class Ladybug(CypherDatabase):
    name = "ladybug"
    uri = "ladybug:///my graph.lbdb"

    def run(self, statement):
        import ladybug

        with (
            closing(ladybug.Database(Path("my graph.lbdb"), buffer_pool_size=2**28)) as database,
            closing(ladybug.Connection(database)) as connection,
            connection.execute(statement) as result,
        ):
            return result.get_all()

    def tables(self):
        return dict(self.run("CALL show_tables() RETURN name, type"))

    def graph(self):
        lines = []
        for name, type in self.tables().items():
            table = "`{}`".format(name.replace("`", "``"))
            if type == "REL":
                rows = self.run(f"MATCH (a)-[e:{table}]->(b) RETURN a._key, b._key, e")
                lines += [_edge_in_table(name, *row) for row in rows]
            elif name != "_onefold":
                rows = self.run(f"MATCH (n:{table}) RETURN n")
                lines += [vertex(name, n["_key"], n) for (n,) in rows if "_key" in n]
        return in_order(lines)


class Falkor(CypherDatabase):
    name = "falkordb"

    def __init__(self, port, graph):
        import falkordb

        self.uri = f"falkordb://127.0.0.1:{port}/{graph}"
        self.client = falkordb.FalkorDB(host="127.0.0.1", port=port)
        self._graph = self.client.select_graph(graph)

    def run(self, statement):
        if " RETURN " not in statement:
            return self._graph.query(statement).result_set
        # The tests' server cuts results short, so they come as one row.
        match, columns = statement.split(" RETURN ")
        query = f"{match} RETURN collect([{columns}])"
        return self._graph.query(query, timeout=0).result_set[0][0]


class Bolt(CypherDatabase):
    name = "bolt"

    def __init__(self, port):
        import neo4j

        self.uri = f"bolt://root:{quote(BOLT_PASSWORD, safe='')}@127.0.0.1:{port}/graph"
        self.driver = neo4j.GraphDatabase.driver(
            f"bolt://127.0.0.1:{port}", auth=("root", BOLT_PASSWORD)
        )

    def run(self, statement):
        with self.driver.session(database="graph") as session:
            return session.run(statement).values()
