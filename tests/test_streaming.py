"""The threads that feed the device."""

import pytest

from jaxts.backend.streaming import run_blocks


def test_nested_blocks_finish_in_order():
    def total(depth):
        return sum(run_blocks(total, [depth - 1] * 6)) if depth else 1

    assert list(run_blocks(total, [3, 0, 2, 4])) == [216, 1, 36, 1296]


def test_a_failed_block_stops_the_rest():
    begun = []
    with pytest.raises(ZeroDivisionError):
        list(run_blocks(lambda block: begun.append(block) or 1 / (block - 2), range(10_000)))
    assert 2 in begun
    assert len(begun) < 1000
