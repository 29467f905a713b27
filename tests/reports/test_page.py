"""``report.html`` in a real browser."""

import shutil

import pytest

from pytest_cework.reports import publish

CLAUSES = "details.row[id]:not([id*='-'])"


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="pip install playwright")
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if not (program := next(found, None)):
        pytest.skip("install Chromium")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, timeout=300_000)


@pytest.fixture
def page(browser, sample, tmp_path):
    """The open page, which must fetch nothing and log nothing."""
    publish.publish(sample, tmp_path)
    address, events = (tmp_path / "report.html").as_uri(), []
    with browser.new_context(offline=True) as context:
        context.set_default_timeout(300_000)
        page = context.new_page()
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error))
        page.goto(address)
        yield page
    assert events == [address]


def shown(page, selector):
    return page.locator(f"{selector}:visible").evaluate_all("all => all.map(each => each.id)")


def test_markup_stays_text(page, markup):
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    page.hover(".cell[href='#R38']")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    for place in (
        ".card .code",
        ".card .code >> nth=1",
        ".card pre",
        ".trial pre",
        ".why",
        ".chart",
        "#run",
    ):
        assert markup in page.locator(place).first.inner_text(), place
    assert r"\x1b[2J\x00\u202e caf\udce9" in page.inner_text(".trial pre")


def test_the_grid_leads_to_a_clause_and_on_to_its_failure(page):
    assert page.locator(".cell").count() == 139
    assert page.locator(".cell.fail span").all_inner_texts() == ["R38", "AE17", "S7"]
    cell = page.locator(".cell[href='#R38']")
    cell.focus()
    assert "A fold-in applies the transport" in page.inner_text("#caption")
    for _ in range(2):  # The second time, the address does not change.
        cell.click()
        assert page.is_visible("#R38 .check")
        page.click("#R38 summary")
    cell.click()
    page.click("#R38 .check a")
    assert "The checkout is as it was." in page.inner_text(".card:target")


def test_a_known_failure_is_folded_until_its_clause_leads_to_it(page):
    assert not page.is_visible(".card.known-failure")
    page.click(".cell[href='#S1']")
    page.click("#S1 .check a")
    assert "test_known" in page.inner_text(".card.known-failure:visible")


def test_filters(page):
    page.check("[value=fail]")
    assert shown(page, CLAUSES) == ["R38", "AE17", "S7"]
    assert page.locator(".cell:not(.faded)").count() == 3
    page.check("[name=core]")
    assert shown(page, CLAUSES) == ["R38", "AE17"]
    page.uncheck("[name=core]")
    for words in ("TEST_leaks", "STRAY process"):
        page.fill("[name=text]", words)
        assert shown(page, CLAUSES) == ["S7"]
    page.fill("[name=text]", "no such words")
    assert (page.is_visible("#nothing"), shown(page, ".filtered")) == (True, [])


def test_a_known_failure_is_filtered_with_its_clause(page):
    page.click(".cell[href='#S1']")
    page.click("#S1 .check a")
    assert len(shown(page, ".card.known-failure")) == 1
    page.check("[name=core]")
    assert (shown(page, ".card.known-failure"), page.is_visible("#S1")) == ([], False)


def test_charts_are_to_scale(page):
    ours, theirs = (bar.bounding_box() for bar in page.locator(".chart td:nth-child(2) .bar").all())
    assert theirs["width"] / ours["width"] == pytest.approx(4, rel=0.02)
    track, interval = (page.locator(each).first.bounding_box() for each in (".track", ".track i"))
    low = (interval["x"] - track["x"]) / track["width"]
    high = low + interval["width"] / track["width"]
    assert (low, high) == pytest.approx((0.30, 0.95), abs=0.01)  # 3 of 4


def test_a_phone_needs_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
