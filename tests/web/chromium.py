"""A real Chromium, on the page over each kind of store."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.listening import serving
from tests.needs import lacking


@pytest.fixture(scope="module")
def browser():
    names = os.environ.get("MEMTROVE_TEST_CHROMIUM"), "chromium", "chromium-browser"
    program = next(filter(None, (shutil.which(name) for name in names if name)), None)
    if program is None:
        lacking("Chromium: put it on the PATH, or name it in MEMTROVE_TEST_CHROMIUM")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(params=["memory", "postgres"])
def store(request, open_store):
    return open_store(request.getfixturevalue(f"{request.param}_location"))


@pytest.fixture
def page(browser, app):
    """A tab with the cookie. A script error, a dialog or a stray request fails the test."""
    with serving(app) as url, browser.new_context(base_url=url) as context:
        page, trouble, requests = context.new_page(), [], []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda line: "Policy" in line.text and trouble.append(line.text))
        page.on("dialog", lambda dialog: (trouble.append(dialog.type), dialog.accept()))
        page.on("request", lambda request: requests.append(request.url))
        page.goto("/?token=secret")
        yield page
    assert trouble == []
    assert [each for each in requests if not each.startswith(url) or each.endswith("/trap")] == []


def go(page, address):
    page.goto(page.locator(".brand").get_attribute("href").partition("/?")[0] + address)


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).first.click()


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()


def listed(page):
    return page.locator(".row .text")
