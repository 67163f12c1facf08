"""A model keeps the names, the window and the reading options of its training series."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import jaxts
from tests.models.write import plain

X = plain()[0]
INDEX = pd.MultiIndex.from_product(
    [[f"s{at:02}" for at in range(18)], range(32)], names=["shop", "t"]
)
LONG = pd.DataFrame({"temp": X.ravel(), "hum": X[::-1].ravel()}, INDEX).reset_index()


def saved(model, folder):
    jaxts.save(model, folder / "model.jaxts")
    return jaxts.load(folder / "model.jaxts")


def test_channels_are_matched_by_name(tmp_path):
    model = saved(jaxts.NPE(2).fit(LONG), tmp_path)
    expected, swapped = model.transform(LONG), LONG[["hum", "t", "temp", "shop"]]
    assert_array_equal(model.transform(swapped), expected)
    assert_array_equal(model.transform(jaxts.read(swapped)), expected)
    np.testing.assert_allclose(model.transform(swapped[:32]), expected[:1], atol=1e-4)
    with pytest.raises(ValueError, match="has wind among its channels"):
        model.transform(LONG.rename(columns={"hum": "wind"}))


def test_named_columns_are_matched_and_numbered_ones_are_free(tmp_path):
    wide = pd.DataFrame(X, columns=[a + b for a in "abcd" for b in "stuvwxyz"])
    model = saved(jaxts.NPE(2).fit(wide), tmp_path)
    assert_array_equal(model.transform(wide.iloc[:, ::-1]), model.transform(X))
    with pytest.raises(ValueError, match="has other among its columns"):
        model.transform(wide.rename(columns={"as": "other"}))
    numbered = pd.DataFrame(X).add_prefix("t")
    assert jaxts.NPE(2).fit(numbered).transform(numbered.iloc[:, :20]).shape == (18, 2)


def test_a_recording_is_read_and_cut_as_the_first_was(tmp_path):
    times = pd.date_range("2023-12-31 23:00", periods=X.size, freq="45min")
    recording = pd.DataFrame({"load": X.ravel()}, times)
    days = jaxts.cut(jaxts.read(recording, zone="Europe/Berlin"), "day")
    model = saved(jaxts.NPE(2).fit(days), tmp_path)
    assert_array_equal(model.transform(recording), model.transform(X))
    with pytest.warns(UserWarning, match="zone='Europe/Berlin'"):
        model.transform(jaxts.cut(recording, "day"))


def test_a_marker_stays_one_however_rare_it_is_later():
    marked = X.copy()
    marked[:5, 7] = -999
    with pytest.warns(UserWarning, match="-999"):
        model = jaxts.NPE(2).fit(marked)
    gappy = np.where(marked == -999, np.nan, X)
    assert_array_equal(model.transform(marked[:1]), model.transform(gappy[:1]))


def test_pandas_output_is_indexed_by_the_ids():
    model = jaxts.NPE(2).set_output(transform="pandas")
    for table in (model.fit_transform(LONG), model.transform(LONG)):
        assert list(table.index) == list(INDEX.levels[0])
        assert list(table.columns) == ["npe0", "npe1"]
