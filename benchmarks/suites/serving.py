"""`onefold serve` over a linked store, asked over HTTP."""

import csv
import http.client
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from benchmarks import inputs, jobs
from benchmarks.harness import ONEFOLD, Bench, expect
from benchmarks.suites.asking import QUESTIONS, median_of

CLIENTS = 20


class Client:
    """One connection that is kept open."""

    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        self._connection = http.client.HTTPConnection(parts.netloc)
        token = parse_qs(parts.query)["token"][0]
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def ask(self, path: str, body: Any = None) -> bytes:
        sent = None if body is None else json.dumps(body).encode()
        self._connection.request("POST" if sent else "GET", path, sent, self._headers)
        response = self._connection.getresponse()
        if response.status != 200:
            raise RuntimeError(f"{path}: {response.status} {response.read()!r}")
        return response.read()

    def id_of(self, email: str) -> str:
        return str(json.loads(self.ask(f"/api/vertices/party?email={quote(email)}"))["id"])


def ask_a_server(address: str, emails: list[str]) -> None:
    client = Client(address)
    ids = median_of("a lookup", client.id_of, emails)
    rows = [{"email": email} for email in emails]
    batches = median_of(
        f"a batch of {len(rows):,}", lambda r: client.ask("/api/lookup/party", r), [rows] * 5
    )
    expect("ids", [answer["vertex"]["id"] for answer in json.loads(batches[0])], ids)
    median_of("a search page", lambda email: client.ask(f"/search?q={quote(email)}"), emails[:21])
    median_of("a vertex's page", lambda id: client.ask(f"/vertex?type=party&id={id}"), ids[:21])

    def decide_and_show(place: int) -> None:
        pair = {"left": ids[place], "right": ids[place + 1]}
        client.ask("/api/decisions", {"verdict": "same", "type": "party", **pair})
        client.ask(f"/vertex?type=party&id={ids[place]}")

    def look_up_some(_: int) -> list[str]:
        return list(map(Client(address).id_of, emails[:200]))

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        answers = list(pool.map(look_up_some, range(CLIENTS)))
    rate = sum(map(len, answers)) / (time.perf_counter() - start)
    expect("ids", answers, [ids[:200]] * CLIENTS)
    print(f"  {f'lookups from {CLIENTS} clients':<36}{rate:8.0f} a second")

    client = Client(address)  # the first has been idle for too long
    median_of("a decision, and its page", decide_and_show, range(0, 10, 2))


def run(bench: Bench) -> None:
    size, folder = bench.size(1_000_000), bench.folder("serving")
    jobs.ingest(bench.once(), folder, inputs.parties(folder, size, link=True)["linked"])
    with (folder / "data/parties-00000.csv").open(encoding="utf-8") as file:
        rows = islice(csv.DictReader(file), 0, None, max(1, size // QUESTIONS))
        emails = list(dict.fromkeys(row["email"] for row in rows if row["email"]))[:QUESTIONS]
    print(f"\nA server over {size:,} rows, medians")
    command = [ONEFOLD, "serve"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            ask_a_server(server.stdout.readline().strip(), emails)
        finally:
            server.terminate()
