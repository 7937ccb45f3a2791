"""However a push is cut short, the next one finishes it."""

import os
import select
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from onefold import OnefoldError
from tests.targets.graphs import CRM, SALES, exported, pushed, shop, things

KILLED_PUSH = """
import os, sys, onefold
def progress(message):
    if message.startswith(sys.argv[2]) and message.endswith(sys.argv[3]):
        os._exit(9)  # with no clean-up, as a kill would
onefold.Graph("store").push(sys.argv[1], progress=progress)
"""
WAITING_PUSH = "import sys, onefold; onefold.Graph('store').push(sys.argv[1]); input()"


@contextmanager
def push_to_kill(uri):
    with subprocess.Popen([sys.executable, "-c", WAITING_PUSH, uri], stdin=subprocess.PIPE) as push:
        try:
            yield push
        finally:
            push.kill()


def kill_after_sending(database, most):
    """Pass a push's bytes on to the server, and kill it as soon as so many have gone."""
    port = urlsplit(database.uri).port
    with socket.create_server(("127.0.0.1", 0)) as relay:
        relay.settimeout(60)
        uri = database.uri.replace(f":{port}/", f":{relay.getsockname()[1]}/")
        others = {}
        with push_to_kill(uri):
            while most > 0:
                ready = select.select([relay, *others], [], [], 60)[0]
                assert ready, "the push sent less than that"
                if (end := ready[0]) is relay:
                    client = relay.accept()[0]
                    server = socket.create_connection(("127.0.0.1", port))
                    others |= {client: server, server: client}
                elif block := end.recv(4096):
                    others[end].sendall(block)
                    most -= len(block) * (end.getpeername()[1] != port)
                else:
                    others.pop(other := others.pop(end)).close()
                    other.close()
    for end in others:
        end.close()


def long_rows(count):
    return [{"k": f"{n:05}", "x": os.urandom(50).hex()} for n in range(count)]


def test_a_push_killed_between_steps(database):
    def killed(verb, name):
        command = [sys.executable, "-c", KILLED_PUSH, database.uri, verb, name]
        assert subprocess.run(command).returncode == 9

    graph = shop()
    killed("Adding", "product")
    assert len(database.graph()) == (23 if database.name in ("falkordb", "bolt") else 0)
    pushed(graph, database)
    before = database.graph()
    shop(crm=[CRM[0] | {"note": "x"}, CRM[1]], properties=["note"], link=True, rekey=True)
    killed("Adding", "person__buys__product")
    if database.name in ("falkordb", "bolt"):
        assert database.commits() == [None]
    else:
        assert database.graph() == before
    pushed(shop(rekey=True), database)  # and not even of the graph that was cut short


@pytest.mark.parametrize(("name", "left"), [("postgresql", 0), ("falkordb", 1e4), ("bolt", 1e4)])
def test_a_push_killed_while_a_batch_is_on_its_way(name, left, request):
    database, graph = request.getfixturevalue(name), things(long_rows(15_000))
    kill_after_sending(database, 1_600_000)  # of about 2 MB
    assert len(database.graph()) == left
    assert pushed(graph, database) == {"thing": (15_000 - left, 0, 0)}


def test_a_push_killed_while_ladybug_writes_its_file(ladybug):
    pushed(things(long_rows(10)), ladybug)
    file, before = Path("my graph.lbdb"), (ladybug.graph(), ladybug.commits())
    size, graph = file.stat().st_size, things(long_rows(30_000))
    with push_to_kill(ladybug.uri) as push:
        while file.stat().st_size < size + 1e6:
            assert push.poll() is None
    found = ladybug.graph(), ladybug.commits()
    commit = graph.push(ladybug.uri, dry_run=True).commit
    assert found == before or found[1] == [None] or found == (exported(graph), [commit])
    pushed(graph, ladybug)


@pytest.fixture
def little_memory(ladybug, monkeypatch):
    """No two batches fit in one of Ladybug's transactions."""
    monkeypatch.setattr("onefold.targets.databases.ladybug_file._TRANSACTION_SHARE", 1e-7)


def interrupt(graph, database, step):
    def progress(message):
        if message.startswith(step):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        graph.push(database.uri, progress=progress)


def test_ladybug_commits_in_batches_what_memory_would_not_hold(ladybug, little_memory):
    interrupt(shop(), ladybug, "Adding 3 rows")
    assert len(ladybug.graph()) == 23 and ladybug.commits() == [None]
    pushed(shop(), ladybug)
    many = things(long_rows(45_000), name="shop", fresh=True)
    assert pushed(many, ladybug)["thing"] == (45_000, 0, 0)


def test_a_vertex_that_ladybugs_index_has_lost_is_added_again(ladybug, little_memory, monkeypatch):
    from onefold.targets.databases.ladybug import LadybugTarget

    mend, unindexed, found = LadybugTarget._mend_index, LadybugTarget._unindexed, []

    def lose_one(target, kind, rows):  # Ladybug itself does so only among millions
        ((first,),) = target.engine.rows(f"SELECT min(_id) FROM {rows}")
        target._commit()
        target._run("MATCH (e:thing) WHERE e._key = $id DELETE e", {"id": first})
        mend(target, kind, rows)
        assert found == [[first], []]

    def noted(*arguments):
        found.append(unindexed(*arguments))
        return found[-1]

    monkeypatch.setattr(LadybugTarget, "_mend_index", lose_one)
    monkeypatch.setattr(LadybugTarget, "_unindexed", noted)
    assert pushed(things(long_rows(45_000)), ladybug)["thing"] == (45_000, 0, 0)
    assert len(found) == 2


def test_values_that_went_with_a_column_of_an_unfinished_push_come_back(ladybug, little_memory):
    crm = [CRM[0] | {"n": "1"}, CRM[1]]
    pushed(shop(crm=crm, properties=["n"]), ladybug)
    interrupt(shop(crm=crm, sales=[], properties=[{"name": "n", "type": "INT"}]), ladybug, "Updat")
    assert not any("n" in line["properties"] for line in ladybug.graph())
    pushed(shop(crm=crm, properties=["n"]), ladybug)


def test_a_batch_whose_answer_was_lost_is_not_added_twice(bolt, monkeypatch):
    import neo4j

    write = neo4j.Session.execute_write

    def twice(session, work):
        write(session, work)
        return write(session, work)

    monkeypatch.setattr(neo4j.Session, "execute_write", twice)
    pushed(shop(), bolt)
    pushed(shop(crm=CRM[1:], sales=[SALES[0] | {"qty": 7}, SALES[1] | {"day": "Sun"}]), bolt)


def test_a_push_over_bolt_outlasts_a_lost_connection(bolt):
    port, cuts = urlsplit(bolt.uri).port, [b"CREATE (a)"]

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as server:
                others = {self.request: server, server: self.request}
                while block := (end := select.select(others, [], [], 60)[0][0]).recv(2**16):
                    if cuts and cuts[0] in block:
                        cuts.clear()
                        break
                    others[end].sendall(block)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.01], daemon=True).start()
        graph = shop()
        try:
            graph.push(bolt.uri.replace(f":{port}/", f":{relay.server_address[1]}/"))
        finally:
            relay.shutdown()
    assert not cuts and bolt.graph() == exported(graph)


def test_a_push_that_another_overtook_leaves_no_commit(falkordb):
    first, second = things(long_rows(3)), things(long_rows(3), type="item", store="other")

    def progress(message):
        if message.startswith("Adding"):
            second.push(falkordb.uri)

    with pytest.raises(OnefoldError, match="another push ran at the same time"):
        first.push(falkordb.uri, progress=progress)
    assert falkordb.commits() == [None]
