"""Files on an S3 server and a web server, both on loopback."""

import base64
import gzip
import os
import ssl
import subprocess
import threading
import uuid
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import duckdb
import pytest

from onefold import Graph, SourceError
from tests.support.builders import ingest, items, refusal, saved, values, write
from tests.support.command import onefold
from tests.support.servers import free_port

SECRET = "hunter2x"


def read_by(summary):
    return [origin.source for origin in summary.origins if origin.name in summary.read]


@pytest.fixture(scope="module")
def s3_endpoint():
    moto = pytest.importorskip("moto.server")
    server = moto.ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    server.start()
    yield f"http://127.0.0.1:{port}"
    server.stop()


@pytest.fixture
def bucket(s3_endpoint, monkeypatch):
    """A new bucket's address, and a function that puts an object into it."""
    import boto3

    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {
        "ENDPOINT_URL": s3_endpoint,
        "DEFAULT_REGION": "us-east-1",
        "ACCESS_KEY_ID": "test",
        "SECRET_ACCESS_KEY": "test",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": os.devnull,
        "SHARED_CREDENTIALS_FILE": os.devnull,
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    client, name = boto3.client("s3", endpoint_url=s3_endpoint), uuid.uuid4().hex
    client.create_bucket(Bucket=name)
    return f"s3://{name}", lambda key, body: client.put_object(Bucket=name, Key=key, Body=body)


def test_objects_are_read_again_only_when_their_etag_changes(bucket):
    address, put = bucket
    put("out/year=2025/items-a.csv.gz", gzip.compress(b"id\n1\n"))
    put("out/year=2026/items-a.csv", b"id\n2\n")
    put("out/_temporary/items-a.csv", b"id\njunk\n")
    put("outer/items-a.csv", b"id\njunk\n")
    data = items("year", sub_path=f"{address}/out/**")

    ingest(data)
    assert values("year") == {"1": "2025", "2": "2026"}
    put("out/year=2026/items-a.csv", b"id\n3\n")
    again = ingest(data)

    assert read_by(again) == [f"{address}/out/year=2026/items-a.csv"]
    assert values("year") == {"1": "2025", "3": "2026"}


@pytest.mark.parametrize("place", ["in", "in/", "in/day 1/rows.csv"])
def test_an_object_or_a_folder_of_them_is_an_input(bucket, place):
    address, put = bucket
    put("in/day 1/rows.csv", b"id,x\n1,a\n")
    put("in/day 1/rows.csv.old.csv" if place.endswith("csv") else "in/notes.md", b"id\njunk\n")

    Graph().ingest(items("x"), {"items": f"{address}/{place}"})

    assert values("x") == {"1": "a"}


@pytest.mark.parametrize(
    ("log", "folder", "kind"),
    [
        ("t/_delta_log/0.json", "t/year=2026", "Delta"),
        ("t/.hoodie/hoodie.properties", "t/2026/03", "Hudi"),
        ("t/metadata/v1.metadata.json", "t/data", "Iceberg"),
    ],
)
def test_a_folder_of_a_table_with_deleted_rows_is_refused_but_a_file_beside_it_is_read(
    bucket, log, folder, kind
):
    address, put = bucket
    duckdb.sql("SELECT 1 AS id").write_parquet("rows.parquet")
    put(log, b"{}")
    for key in (f"{folder}/items.parquet", "items.parquet"):
        put(key, Path("rows.parquet").read_bytes())

    assert kind in refusal(items(sub_path=f"{address}/{folder}"))
    assert ingest(items(sub_path=address)).rows_read == 1


def test_what_s3_lacks_is_refused(bucket):
    address, _ = bucket

    assert "empty or missing" in refusal(items(sub_path=f"{address}/none"))
    assert "NoSuchBucket" in refusal(items(sub_path=f"{address}x"))


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        login = "Basic " + base64.b64encode(f"ann:{SECRET}".encode()).decode()
        if "private" in self.path and self.headers["Authorization"] != login:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="files"')
            self.end_headers()
        else:
            super().do_GET()

    def copyfile(self, source, out):
        out.write(source.read(6 if "cut" in self.path else -1))

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """For the loopback address, with its key in the same file."""
    path = tmp_path_factory.mktemp("tls") / "site.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=site"
    named = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", path, "-out", path]
    subprocess.run([*request.split(), *named], check=True, capture_output=True)
    return path


@pytest.fixture
def site(certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("no_proxy", "*")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    handler = partial(Handler, directory=Path("site").absolute())
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_server_that_cannot_prove_its_name_is_refused(site, monkeypatch):
    write("site/items.csv", "id\n1\n")
    monkeypatch.delenv("SSL_CERT_FILE")

    assert "CERTIFICATE_VERIFY_FAILED" in refusal(items(sub_path=f"{site}/items.csv"))


@pytest.mark.parametrize("place", ["lists/", "lists/items 1.csv", "lists/items%201.csv"])
def test_a_web_address_names_a_file_or_a_folder(site, place):
    write("site/lists/items 1.csv", "id,x\n1,a\n")
    write("site/lists/other.csv", "id\njunk\n")
    data = items("x", sub_path=f"{site}/{place}", regex="^items 1")

    assert (len(ingest(data).origins), values("x")) == (1, {"1": "a"})
    assert read_by(ingest(data)) == []


def test_a_password_or_a_token_in_an_address_is_neither_stored_nor_shown(site):
    write("site/private/a.csv", "id,x\n1,a\n")
    address = site.replace("//", f"//ann:{SECRET}@") + f"/private/a.csv?token={SECRET}"
    saved(items("x"), "m.yaml")

    shown = onefold("ingest", "m.yaml", "--input", f"items={address}").output
    wrong = address.replace("a.csv", "b.csv")
    shown += onefold("ingest", "m.yaml", "--input", f"items={wrong}", exit_code=1).output

    assert values("x") == {"1": "a"}
    assert "404" in shown and SECRET not in shown
    stored = (path.read_bytes() for path in Path(".onefold").rglob("*") if path.is_file())
    assert not any(SECRET.encode() in content for content in stored)


def test_a_download_that_breaks_off_is_refused(site):
    write("site/items-cut.csv", "id\n1\n2\n3\n")

    assert "broke off" in refusal(items(sub_path=f"{site}/items-cut.csv"))


def test_a_manifest_cannot_hold_a_password(site):
    message = refusal(items(sub_path=site.replace("//", f"//ann:{SECRET}@") + "/items.csv"))

    assert "--input" in message and SECRET not in message


def test_two_addresses_with_one_name_are_not_taken_for_one_file(site):
    write("site/a.csv", "id\n1\n")

    with pytest.raises(SourceError, match="differ only in their query"):
        Graph().ingest(items(), {"items": [f"{site}/a.csv?page={page}" for page in (1, 2)]})
