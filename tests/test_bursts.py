import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfx_vision.conversion.bursts import in_bursts
from tfx_vision.errors import BadItem


@given(st.lists(st.integers(1, 1200), max_size=80))
def test_every_value_comes_in_order_before_a_fault(sides):
    def source():
        yield from sides
        raise BadItem("is damaged")

    found = []
    with pytest.raises(BadItem):
        found.extend(in_bursts(source(), lambda side: (side, side)))
    assert found == sides


@pytest.mark.parametrize(("size", "ahead"), [((720, 1280), 1), ((240, 320), 12), ((8, 8), 32)])
def test_large_pictures_are_not_read_ahead(size, ahead):
    source = iter(range(100))
    assert next(in_bursts(source, lambda _: size)) == 0
    assert next(source) == ahead
