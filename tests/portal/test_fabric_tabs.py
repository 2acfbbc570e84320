import re
from html import unescape

from tests.support import browser_for, person


def tabs_of(page):
    return page.partition('aria-label="This fabric">')[2].partition("</nav>")[0]


def test_each_tab_of_a_fabric_keeps_the_tabs_and_marks_itself(estate):
    browser = browser_for(person("vic", "viewer", estate.fabric))
    summary = browser.get(estate.fabric.get_absolute_url()).text
    links = re.findall(r'href="([^"]+)"[^>]*>([^<]+)', tabs_of(summary))
    assert len(links) == 12
    for url, label in links:
        page = browser.get(unescape(url)).text
        assert re.findall(r'aria-current="page">([^<]+)', tabs_of(page)) == [label]
        assert "Nothing matches these filters" not in page
