"""The page in headless Chromium."""

import shutil
from pathlib import Path

import pytest

from tests.support.builders import branch, edge, funnel, ingest, manifest, natural, vertex
from tests.support.command import onefold

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKUP = "\"'`</title></svg><u id=x>&amp;<img src=x.png>"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser):
    """Opens the store's report, and checks afterwards that it asked for nothing else."""
    page, address = browser.new_page(offline=True), Path("report.html").absolute().as_uri()
    events = []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))

    def opened():
        onefold("report", "-o", "report.html")
        page.goto(address)
        return page

    yield opened
    page.close()
    assert events == [address]


def test_clicking_an_example_shows_its_records_and_what_joins_them(open_report):
    onefold("ingest", EXAMPLES / "linking/manifest.yaml")
    example = open_report().locator(".largest details")
    records, joins = example.locator("tbody tr"), example.locator("li")
    assert not records.first.is_visible()

    example.get_by_text("email=mira@example.org").click()

    assert records.first.is_visible()
    assert joins.all_inner_texts() == ["phone=555-0101 links 2 records"]
    assert records.locator("td:first-child").all_inner_texts() == [
        "members:members.csv",
        "desk:desk.csv",
    ]
    assert records.locator("mark").all_inner_texts() == ["555-0101"] * 2


def test_the_diagram_has_the_counts_and_leads_to_each_type(open_report):
    onefold("ingest", EXAMPLES / "funnel/manifest.yaml")
    page = open_report()
    labels = ["pays 4", "customer", "5 vertices", "invoice", "4 vertices"]
    assert page.locator("svg text").all_text_contents() == labels

    page.locator("svg a", has_text="invoice").click()

    assert page.locator(":target h2").inner_text() == "invoice 4 records → 4 vertices"


def test_names_and_values_stay_text(open_report):
    type, field, relation = (f"{MARKUP}{name}" for name in ("type", "field", "relation"))
    value = f"{MARKUP}\r\ntwo  \u202elines"
    data = manifest(
        [funnel(type, ["id_", branch(field)]), natural("other", "code")],
        {MARKUP: [vertex(type), vertex("other")]},
        [edge(type, relation, "other")],
    )
    data["schema"]["metadata"]["name"] = MARKUP
    records = [{"id_": "1", field: value, "code": "c"}, {field: value}, {field: value}]
    ingest(data, {"inputs": {MARKUP: records}})

    page = open_report()

    assert page.locator("u, img").count() == 0
    assert page.title().startswith(MARKUP)
    texts = set(page.locator("bdi").all_text_contents())
    assert {MARKUP, type, field, relation, value, f"{field}={value}"} <= texts
    assert type in page.locator("svg title").all_text_contents()


def test_long_names_fit_their_boxes_and_a_narrow_screen(open_report):
    names = ["W" * 90, "東京" * 30]
    steps = {"a": [vertex(name) for name in names]}
    declared = [edge(names[0], "M" * 90, names[1])]
    ingest(manifest([natural(name, "k") for name in names], steps, declared), a="k\n1\n1\n")
    page = open_report()
    page.set_viewport_size({"width": 380, "height": 700})

    room = page.locator("svg text").evaluate_all(
        "texts => texts.map(t => t.parentNode.querySelector('rect').getBBox().width"
        " - t.getBBox().width)"
    )

    assert len(room) == 5
    assert min(room) > 0
    assert page.evaluate("document.documentElement.scrollWidth") == 380
