import signal
import subprocess
import sys
import urllib.request

import pytest

from tests.support.command import onefold
from tests.web.shop import Client, serving

PATHS = ["/", "/decisions", "/static/site.js", "/api/log", "/api/openapi.json", "/unknown"]


@pytest.mark.parametrize("given", [None, "Bearer", "Bearer wrong", "Bearer é"])
def test_every_path_needs_the_token(running, given):
    assert {running.ask(path, authorization=given).status for path in PATHS} == {401}


def test_the_printed_address_sets_a_cookie_and_drops_the_token(running):
    entered = running.ask(f"/search?q=a&token={running.server.token}", authorization=None)

    assert (entered.status, entered.headers["location"]) == (303, "/search?q=a")
    cookie, *flags = entered.headers["set-cookie"].split("; ")
    assert {"HttpOnly", "SameSite=lax"} <= set(flags)
    assert running.ask("/api/log", authorization=None, cookie=cookie).status == 200
    assert running.ask("/api/log", authorization=None, cookie=f"{cookie}x").status == 401
    assert running.ask("/?token=wrong", authorization=None).status == 401


def test_entering_never_leads_to_another_site(running):
    for path in ("//other.example", "/%5Cother.example", "/%2Fother.example"):
        location = running.ask(f"{path}?token={running.server.token}").headers["location"]
        assert location in ("/other.example", "/%5Cother.example")


def test_other_hosts_and_origins_are_refused_even_with_the_token(shop):
    port, body = shop.server.port, shop.verdict("same", "lars", "wen")
    for host in ("other.example", f"localhost.other.example:{port}", ""):
        assert shop.ask("/api/log", host=host).status == 403
    for origin in ("http://other.example", "null", f"http://127.0.0.1:{port + 1}"):
        assert shop.ask("/api/log", origin=origin).status == 403
        assert shop.ask("/api/decisions", body, origin=origin).status == 403
    assert shop.ask("/api/decisions", body, **{"content-type": "text/plain"}).status == 422
    assert shop.decisions() == []
    own = f"localhost:{port}"
    assert shop.ask("/api/log", host=own, origin=f"http://{own}").status == 200


def test_get_changes_nothing(shop):
    shop.ask("/api/decisions", shop.verdict("apart", "lars", "wen"))
    [(number,)], before = shop.decisions("number"), shop.graph.log()

    assert shop.ask(f"/api/decisions/{number}").status == 405
    assert shop.ask("/api/take-out").status == 405
    shop.ask("/api/decisions", shop.verdict("same", "lars", "fiona"), method="GET")

    assert shop.graph.log() == before


def test_read_only_takes_no_decision_and_offers_none(shop):
    with serving(shop.graph, read_only=True, host_names=["Graph.example"]) as server:
        client = Client(server, shop.graph, shop.store)
        assert client.ask("/api/decisions", shop.verdict("same", "lars", "wen")).status == 403
        assert client.ask("/api/take-out", {}).status == 403
        assert client.ask("/api/decisions/1", method="DELETE").status == 403
        for path in (
            f"/vertex?type=person&id={shop.id('mira')}",
            f"/compare?type=person&left={shop.id('mira')}&right={shop.id('wen')}",
        ):
            assert 'data-action="decide"' in shop.ask(path).text
            page = client.ask(path, host="graph.example")
            assert page.status == 200
            assert 'data-action="decide"' not in page.text
    assert shop.decisions() == []


def test_sizes_are_limited(running):
    large = b'[{"email": "' + b"x" * 1_000_000 + b'"}]'
    assert running.ask("/api/lookup/person", large).status == 413
    assert running.ask("/api/lookup/person", iter([large])).status == 413  # in chunks
    assert running.ask("/api/lookup/person", [{"email": "x"}] * 10_001).status == 422
    assert running.ask(f"/api/search?q={'x' * 8_000}").status == 414


def test_the_command_prints_one_address_and_stops_on_a_signal(running):
    command = [sys.executable, "-m", "onefold", "serve", "--store", running.store]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            base, token = process.stdout.readline().strip().split("/?token=")
            assert base.startswith("http://127.0.0.1:")
            assert token != running.server.token
            headers = {"Authorization": f"Bearer {token}"}
            request = urllib.request.Request(f"{base}/api/log", headers=headers)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert direct.open(request).status == 200
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.stdout.read() == ""


def test_the_command_says_why_it_cannot_start(running, monkeypatch):
    taken = onefold("serve", "--store", running.store, "--port", running.server.port, exit_code=1)
    assert "cannot listen on 127.0.0.1" in taken.output
    assert "onefold ingest" in onefold("serve", exit_code=1).output
    monkeypatch.setenv("ONEFOLD_TOKEN", "short")
    assert "16 or more" in onefold("serve", "--store", running.store, exit_code=1).output
