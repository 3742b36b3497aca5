from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from credalopt import Dataset, InputError, LimitError, Variable, as_dataset
from credalopt.data.dataset import MISSING


@given(st.integers(0, 10**6), st.permutations("abc"), st.integers(0, 3), st.booleans())
def test_counts_match_counting_by_hand(seed, names, length, weighted):
    random = np.random.default_rng(seed)
    sizes = dict(zip("abc", random.integers(1, 4, 3).tolist(), strict=True))
    codes = np.column_stack([random.integers(MISSING, size, 30) for size in sizes.values()])
    weights = random.random(30) if weighted else None
    data = Dataset(tuple(Variable.numbered(*item) for item in sizes.items()), codes, weights)
    expected = Counter()
    for record, row in enumerate(codes):
        expected[tuple(row["abc".index(name)] for name in names[:length])] += weights[record] if weighted else 1
    counts = data.counts(names[:length])
    assert counts.shape == tuple(sizes[name] for name in names[:length])
    assert all(counts[cell] == pytest.approx(expected[cell]) for cell in np.ndindex(counts.shape))


def test_a_huge_table_is_refused_with_its_size():
    data = Dataset(tuple(Variable.numbered(name, 1000) for name in "abcd"), np.zeros((1, 4)))
    with pytest.raises(LimitError, match="1,000,000,000,000 table cells"):
        data.counts(list("abcd"))


def test_a_number_a_float_and_text_name_the_same_state():
    data = as_dataset(pd.DataFrame({"a": [0, 1, 1], "b": [0.0, 1.0, 1.0], "c": ["0", 1.0, "1.0"], 7: [1, 0, 0]}))
    assert data.names == ("a", "b", "c", "7")
    for variable in data.variables:
        assert variable.states == ("0", "1")
        assert variable.index(1) == variable.index(1.0) == variable.index("1") == variable.index("1.0") == 1
    assert data.counts(["c"]).tolist() == [1, 2]


def test_a_state_is_never_taken_for_an_index():
    assert Variable("a", ("1", "0")).index(0) == 1


def test_an_unknown_state_lists_the_states_and_suggests_the_nearest():
    with pytest.raises(InputError, match=r"'yse' of 'smoke'.*yes, no.*Did you mean 'yes'"):
        Variable("smoke", ("yes", "no")).index("yse")


def test_states_are_ordered_by_value_whatever_the_order_of_records():
    assert as_dataset(pd.DataFrame({"a": ["10", "b", "9", "a"]})).variables[0].states == ("9", "10", "a", "b")


def test_categories_are_kept_in_order_with_zero_counts():
    data = as_dataset(pd.DataFrame({"a": pd.Categorical(["low", "low", "high"], ["low", "mid", "high"])}))
    assert data.variables[0].states == ("low", "mid", "high")
    assert data.counts(["a"]).tolist() == [2, 0, 1]
    assert as_dataset(data.to_frame()).variables == data.variables


def test_with_states_reorders_adds_and_refuses():
    data = as_dataset(pd.DataFrame({"a": ["x", "y", "y"], "n": [1, 2, 3]}), weights="n")
    assert data.with_states([Variable("a", ("z", "y", "x"))]).counts(["a"]).tolist() == [0, 5, 1]
    with pytest.raises(InputError, match="record 2: Unknown state 'y' of 'a'"):
        data.with_states([Variable("a", ("x",))])


def test_the_state_for_missing_values_outlives_declared_states():
    data = as_dataset(pd.DataFrame({"a": ["x", None]}), missing="state").with_states([Variable("a", ("y", "x"))])
    assert data.variables[0].states == ("y", "x", "missing")
    assert data.counts(["a"]).tolist() == [0, 1, 1]


def test_a_dataset_takes_the_same_options_and_hides_no_gaps():
    frame = pd.DataFrame({"a": ["x", None, "y"], "b": ["u", "u", "v"], "n": [2, 3, 4]})
    data = as_dataset(frame, missing="keep", weights="n")
    assert as_dataset(data, missing="keep") is data
    assert as_dataset(data, columns=["b"]).counts(["b"]).tolist() == [5, 4]
    assert as_dataset(data, missing="drop").counts(["b"]).tolist() == [2, 4]
    with pytest.raises(InputError, match="missing in 1 of 3 records"):
        as_dataset(data)


@pytest.mark.parametrize("data", ["file.csv", np.zeros((2, 2)), pd.DataFrame(), pd.DataFrame({"a": []})])
def test_what_is_no_table_of_records_is_refused(data):
    with pytest.raises(InputError):
        as_dataset(data)


def test_the_notebook_view_keeps_labels_as_text():
    assert "&lt;b&gt;" in as_dataset(pd.DataFrame({"a": ["<b>"]}))._repr_html_()
