from playwright.sync_api import expect

from tests.browser.steps import look


def test_the_docs_load_nothing_from_outside_and_can_try_a_request(serve, sign_in):
    """`sign_in` fails the test on a request that leaves the portal, or a breach of the security policy."""
    page = sign_in(serve(), "admin")
    assert "default-src 'self'" in page.goto("/api/v1/docs/").headers["content-security-policy"]
    page.get_by_role("link", name="audit", exact=True).click()
    page.get_by_role("link", name="/api/v1/audit/verify/").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"intact": true')
    look(page, "api-docs")
