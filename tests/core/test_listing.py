from django.template import Context, Template

from core.listing import PER_PAGE, Listing


def test_a_long_listing_sorts_from_its_address_and_links_only_to_nearby_pages(rf):
    request = rf.get("/", {"rows_sort": "-size", "rows_page": 8, "kept": ["a", "b"]})
    listing = Listing(request, "rows", range(16 * PER_PAGE), {"Size": int})
    assert listing.page[0] == 9 * PER_PAGE - 1
    assert [number for number, url in listing.page_urls if url] == [1, 6, 7, 8, 9, 10, 16]
    assert listing.headers[0].url == "?rows_sort=size&kept=a&kept=b#rows"


def test_a_diff_says_how_many_rows_it_leaves_out():
    values = Context({"after": dict.fromkeys("abcde", 1)})
    drawn = Template("{% diff None after most=2 %}").render(values)
    assert (drawn.count("<ins>"), "And 3 more." in drawn) == (2, True)
