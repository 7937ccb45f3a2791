"""Each job in headless Chromium."""

import shutil

import pytest

from tests.web.shop import MARKUP, ORDER

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
expect = playwright.expect
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def tab(running):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        base = f"http://127.0.0.1:{running.server.port}"
        tab = browser.new_page(base_url=base, viewport={"width": 380, "height": 700})
        tab.goto(running.server.address)
        yield tab


@pytest.fixture
def page(tab, shop):
    """Checks afterwards that no script failed, and that nothing was asked of another host."""
    errors, requests = [], []
    listeners = {"pageerror": lambda e: errors.append(e), "request": lambda r: requests.append(r)}
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    assert_is_sound(tab)
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert errors == []
    assert {request.url.split("/")[2] for request in requests} == {f"127.0.0.1:{shop.server.port}"}


def assert_is_sound(page):
    """Values have stayed text, and the view fits a narrow window."""
    assert page.locator("u, img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def press(page, key):
    page.wait_for_selector("main:not([inert]):not(:has([aria-busy]))")
    page.keyboard.press(key)


def search(page, text):
    press(page, "/")
    page.get_by_label("Search").fill(text)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert_is_sound(page)


def test_from_the_report_to_a_vertex_and_along_its_edge(page):
    page.goto("/")
    expect(page.locator("h1")).to_have_text("shop onefold report")
    search(page, MARKUP + "nobody")
    expect(page.locator("h2")).to_have_text("Nothing found")
    search(page, "花子")
    expect(page.locator("main a")).to_have_text(["山田 花子"])
    search(page, "555-0101")
    page.get_by_role("link", name="Mira Holt").click()

    expect(page.locator(".loser")).to_contain_text([MARKUP, "Leeds"])
    expect(page.locator(".picture .link title")).to_have_text(["phone=555-0101"])
    assert_is_sound(page)
    page.locator("#edges a").click()
    assert page.locator("h1 bdi").first.text_content() == ORDER
    expect(page.locator("#edges a")).to_have_text("Mira Holt")


def test_a_record_is_taken_out_with_a_note_and_the_decision_undone(page, shop):
    page.goto(f"/vertex?type=person&id={shop.id('mira')}")
    page.get_by_label("Note").fill(MARKUP)
    page.get_by_label("Your name").fill("Søren")
    page.get_by_role("button", name="Take out").last.click()

    expect(page.locator("#records h2")).to_have_text("1 record")
    expect(page.locator(".picture .refused title")).to_have_text(["phone=555-0101"])
    assert shop.decisions("verdict", "who", "note") == [("apart", "Søren", MARKUP)]

    page.get_by_role("link", name="Decisions", exact=True).click()
    expect(page.locator(".values")).to_contain_text(MARKUP)
    assert_is_sound(page)
    page.get_by_role("button", name="Undo decision").click()
    expect(page.locator("h2")).to_have_text("No decisions here")
    assert shop.graph.explain("person", shop.id("mira"))[0].record_count == 2


def test_a_vertex_is_joined_with_another_and_its_retired_id_still_finds_it(page, shop):
    ids = {shop.id("lars"), shop.id("jon")}
    page.goto(f"/vertex?type=person&id={shop.id('lars')}")
    press(page, "j")
    page.keyboard.insert_text("يوسف")
    page.keyboard.press("Enter")
    page.locator("#join").get_by_role("link", name="Compare").click()
    page.get_by_role("button", name="Same").click()
    expect(page.locator("#pair")).to_contain_text("These are one vertex.")

    [retired] = ids - {shop.id("lars")}
    search(page, retired)
    page.locator("main a").click()
    expect(page.locator("#history")).to_contain_text(f"{retired[:12]} was retired")


def test_proposals_are_reviewed_by_keys(page, shop):
    count = shop.graph.match("person").num_rows
    assert count >= 2
    page.goto("/review")
    page.get_by_role("link", name="Proposals").first.click()
    remaining = page.locator("#remaining")
    expect(remaining).to_have_text(f"{count} left")
    expect(page.locator("tr.equal th")).to_contain_text(["town"])
    first = page.locator(".pair").inner_text()

    press(page, "s")
    expect(remaining).to_have_text(f"{count - 1} left")
    assert_is_sound(page)
    press(page, "u")
    expect(remaining).to_have_text(f"{count} left")
    assert page.locator(".pair").inner_text() == first
    assert shop.decisions() == []

    press(page, "k")
    for _ in range(count - 1):
        press(page, "a")
    expect(page.locator("h2")).to_have_text("You skipped 1 pair")
    assert shop.decisions("verdict") == [("apart",)] * (count - 1)
    page.get_by_role("link", name="Back to the skipped").click()
    expect(remaining).to_have_text("1 left")
    assert page.locator(".pair").inner_text() == first


def test_a_contested_join_is_reviewed_and_a_stale_verdict_refused(page, shop):
    page.goto("/review?type=person&kind=contested")
    expect(page.locator("#pair")).to_contain_text("phone=555-0102 is shared by 2 groups")
    shop.graph.decide("same", "person", shop.id("jon"), shop.id("wen"))

    press(page, "s")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert len(shop.decisions()) == 1

    expect(page.locator("h2")).to_have_text("You skipped 1 pair")
    page.get_by_role("button", name="Look at it again").click()
    expect(page.locator("#pair")).to_contain_text("wen@example.org")
    press(page, "s")
    expect(page.locator("h2")).to_have_text("Nothing left to review")
    assert shop.id("jon") == shop.id("ada")


def test_a_missing_vertex_is_said_in_words(page):
    page.goto(f"/vertex?type=person&id={MARKUP}")
    expect(page.locator("h2")).to_have_text("Not Found")
