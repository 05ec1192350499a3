from hypothesis import given
from hypothesis import strategies as st

from registra.learning.batching import pad, token_batches


@given(st.lists(st.integers(0, 300)), st.integers(1, 1000), st.none() | st.integers(0, 9))
def test_every_row_is_in_one_batch_that_fits_the_budget(lengths, budget, seed):
    batches = token_batches(lengths, budget, seed)
    assert sorted(row for batch in batches for row in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or len(batch) * max(lengths[row] for row in batch) <= budget for batch in batches)


def test_rows_of_like_length_share_a_batch():
    assert [batch.tolist() for batch in token_batches([2, 10, 3, 9, 2], 20)] == [[1, 3], [2, 0, 4]]


def test_padding_is_masked():
    ids, mask = pad([[5, 6], [7]], 1)
    assert (ids.tolist(), mask.tolist()) == ([[5, 6], [7, 1]], [[True, True], [True, False]])
