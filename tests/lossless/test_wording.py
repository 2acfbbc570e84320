import pytest

from lossless.wording import some


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["e1/10", "e1/2", "E1/1"], "E1/1, e1/2 and e1/10"),
        (["e4", "e3", "e2", "e1"], "e1, e2, e3 and 1 more"),
        (["PFC is off, not 3", "MTU is 1500, not 9000"], "MTU is 1500, not 9000; and PFC is off, not 3"),
        (["PFC is off, not 3"], "PFC is off, not 3"),
    ],
)
def test_names_in_a_sentence_are_in_the_order_of_their_numbers_and_kept_apart(names, expected):
    assert some(names, 3) == expected
