import bz2
import gzip
import lzma
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxts
from jaxts.io.files import read_observations
from jaxts.series.inputs import as_series
from jaxts.series.tables.options import ReadOptions

NAN = np.nan
FRAME = pd.DataFrame(
    {"a": [1.5, 2.5, 3.5], "b": [4.0, NAN, 6.0]}, pd.date_range("2024-01-01", periods=3, name="day")
)


def write(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_workbooks_and_parquet(tmp_path, suffix):
    path = tmp_path / f"table.{suffix}"
    FRAME.to_excel(path, startrow=2, startcol=1) if suffix == "xlsx" else FRAME.to_parquet(path)
    data = jaxts.read(path)
    assert_array_equal(data.values, FRAME.T)
    assert_array_equal(data.times, FRAME.index)
    assert list(data.ids) == ["a", "b"]

    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(ValueError, match=path.name):
        jaxts.read(path)


def test_two_sheets_of_numbers_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Notes": ["in kW"]}).to_excel(book, sheet_name="notes", index=False)
        FRAME.to_excel(book, sheet_name="old")
        (2 * FRAME).to_excel(book, sheet_name="new")
    with pytest.raises(ValueError, match="sheet='old'"):
        jaxts.read(tmp_path / "book.xlsx")
    assert_array_equal(jaxts.read(tmp_path / "book.xlsx", sheet="new").values, 2 * FRAME.T)


def test_a_missing_reader_is_named(tmp_path, monkeypatch):
    FRAME.to_excel(tmp_path / "book.xlsx")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ImportError, match="pip install openpyxl"):
        jaxts.read(tmp_path / "book.xlsx")


def test_ts_with_channels_gaps_and_unequal_lengths(tmp_path):
    text = "# note\n@classLabel true up down\n@data\n1,?,3:4,5,6:up\n7,8:9,10:down\n"
    data = jaxts.read(write(tmp_path, "a.ts", text))
    assert_array_equal(data.values[0], [[1, 4], [NAN, 5], [3, 6]])
    assert_array_equal(data.values[1], [[7, 9], [8, 10]])
    assert list(data.labels) == ["up", "down"]
    with pytest.raises(ValueError, match="Line 5"):
        jaxts.read(write(tmp_path, "a.ts", text[:-7]))


def test_ts_with_timestamps(tmp_path):
    steps = "(2024-01-01 00:00:00,0),(2024-01-01 01:00:00,1),(2024-01-01 04:00:00,4)"
    text = f"@timeStamps true\n@classLabel true 1\n@data\n{steps}:{steps}:1\n"
    series = as_series(jaxts.read(write(tmp_path, "a.ts", text)))
    assert_allclose(series.resampled(5)[0].T, [range(5), range(5)])


def test_arff_flat_and_relational(tmp_path):
    steps = "@attribute att1 numeric\n@attribute att2 numeric\n"
    rest = "@attribute target {x,y}\n@data\n"
    flat = jaxts.read(write(tmp_path, "a.arff", f"@relation r\n{steps}{rest}1,?,x\n3,4,y\n"))
    assert_array_equal(flat.values, [[1, NAN], [3, 4]])
    assert list(flat.labels) == ["x", "y"]
    text = f"@relation r\n@attribute s relational\n{steps}@end s\n{rest}'1,2\\n3,4',y\n"
    assert_array_equal(jaxts.read(write(tmp_path, "a.arff", text)).values, [[[1, 3], [2, 4]]])


def test_npy_is_memory_mapped_and_never_unpickled(tmp_path, rng):
    path, values = tmp_path / "a.npy", rng.normal(size=(4, 2, 9))
    np.save(path, values)
    with pytest.raises(ValueError, match="channel_axis=1"):
        jaxts.read(path)
    data = jaxts.read(path, channel_axis=1)
    assert isinstance(data.values, np.memmap)
    assert_array_equal(data.values, values.swapaxes(1, 2))
    np.save(tmp_path / "b.npy", np.array([{}], object))
    with pytest.raises(ValueError, match="plain numbers"):
        jaxts.read(tmp_path / "b.npy")


@pytest.mark.parametrize("name", ["Counts_TRAIN.txt", "Counts_TEST", "counts.tsv"])
def test_ucr_files_of_counts_have_their_label_first(tmp_path, name):
    data = jaxts.read(write(tmp_path, name, "1\t50\t70\t20\n2\t30\t10\t90\n1\t44\t12\t85\n"))
    assert (data.values.shape, list(data.labels)) == ((3, 3), [1, 2, 1])


def test_several_files_keep_their_series_apart(tmp_path):
    first = write(tmp_path, "A_TRAIN.tsv", "1\t.5\t.6\n2\t.7\t.8\n")
    second = write(tmp_path, "A_TEST.tsv", "2\t.1\t.2\t.3\n")
    data = jaxts.read(first, second)
    assert list(data.ids) == ["A_TRAIN:0", "A_TRAIN:1", "A_TEST:0"]
    assert (list(map(len, data.values)), list(data.labels)) == ([2, 2, 3], [1, 2, 2])
    assert list(jaxts.read([FRAME[["a"]], FRAME[["b"]]]).ids) == ["a", "b"]
    with pytest.raises(ValueError, match="other channels"):
        jaxts.read(first, write(tmp_path, "b.ts", "@data\n1,2:3,4\n"))


def test_what_is_not_a_readable_file(tmp_path):
    with pytest.raises(FileNotFoundError):
        jaxts.read(tmp_path / "absent.csv")
    with pytest.raises(ValueError, match="folder"):
        jaxts.read(tmp_path)
    with pytest.raises(ValueError, match="Unpack"):
        jaxts.read(write(tmp_path, "a.zip", ""))


def test_observations_keep_the_rows_of_a_long_table(tmp_path):
    text = "month,shop,x,y\n2024-02,7,1.5,2\n2024-01,7,3.5,4\n2024-01,9,5.5,6\n"
    path = write(tmp_path, "a.csv", text)
    with pytest.raises(ValueError, match="id='shop'"):
        read_observations(path, ReadOptions())
    points = read_observations(path, ReadOptions(id="shop"))
    assert_array_equal(points.values, [[1.5, 2], [3.5, 4], [5.5, 6]])
    assert_array_equal(points.times, pd.to_datetime(["2024-02", "2024-01", "2024-01"]))
    assert (list(points.ids), points.features) == ([7, 7, 9], ("x", "y"))
    with pytest.raises(ValueError, match="line 3, column 'y'"):
        read_observations(path, ReadOptions(id="shop", missing=4))


def test_ts_labels_keep_their_spelling_or_are_absent(tmp_path):
    data = jaxts.read(write(tmp_path, "a.ts", "@classLabel false\n@data\n1,2:\n3,4:\n"))
    assert (data.values.tolist(), data.labels) == ([[1, 2], [3, 4]], None)
    data = jaxts.read(write(tmp_path, "a.ts", "@classLabel true\n@data\n1,2:1.1\n3,4:1.10\n"))
    assert list(data.labels) == ["1.1", "1.10"]


def test_arff_attributes_have_their_declared_types(tmp_path):
    head = "@relation r\n@attribute a numeric\n@attribute b numeric\n@attribute kind {1,2}\n@data\n"
    data = jaxts.read(write(tmp_path, "a.arff", f"{head}1,2,1\n3,4,?\n5,6,2\n"))
    assert_array_equal(data.values, [[1, 2], [3, 4], [5, 6]])
    assert_array_equal(data.labels, [1, NAN, 2])


def test_tsf_is_refused_by_name(tmp_path):
    with pytest.raises(ValueError, match=r"\.tsf files are not read"):
        jaxts.read(write(tmp_path, "a.tsf", "@data\nT1:1,2,3\n"))


def test_a_spreadsheets_error_is_no_gap(tmp_path):
    FRAME.astype(object).fillna("#DIV/0!").to_excel(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match="line 3, column 'b': '#DIV/0!'"):
        jaxts.read(tmp_path / "a.xlsx")
    assert_array_equal(jaxts.read(tmp_path / "a.xlsx", missing="#DIV/0!").values, FRAME.T)


@pytest.mark.parametrize(("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(tmp_path, monkeypatch, suffix, packer):
    path, packed = tmp_path / f"a.csv.{suffix}", packer.compress(FRAME.to_csv().encode())
    path.write_bytes(packed)
    assert_array_equal(jaxts.read(path).values, FRAME.T)
    path.write_bytes(packed[:-9])
    with pytest.raises(ValueError, match="not a whole"):
        jaxts.read(path)
    monkeypatch.setattr("jaxts.io.limits.MOST_BYTES", 20)
    path.write_bytes(packed)
    with pytest.raises(ValueError, match="unpacks to over"):
        jaxts.read(path)


def test_small_files_cannot_grow_without_limit(tmp_path):
    names = ",".join(f"t{at}" for at in range(5000))
    book = openpyxl.Workbook()
    book.active["XFD1000000"] = 1
    book.save(tmp_path / "far.xlsx")
    pd.DataFrame({"a": np.zeros(10**7, np.int8)}).to_parquet(tmp_path / "zeros.parquet")
    write(tmp_path, "padded.csv", f"{names}\n" + "1,2\n" * 5000)
    write(tmp_path, "wide.csv", "1," * 10**5)
    write(tmp_path, "padded.ts", "@data\n" + "1," * 5000 + "1:" * 5000)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=r"under 1 MB|the limit"):
            jaxts.read(path)


REAL_FILES = {
    "formats/arff_flat_Chinatown_TRAIN.arff": "20 series of 24 steps, 2",
    "formats/arff_relational_ERing_TRAIN.arff": "30 series of 65 steps, 4 channels, 6",
    "formats/old_ucr_comma_Coffee_TRAIN": "28 series of 286 steps, 2",
    "formats/old_ucr_spaces_synthetic_control_TRAIN": "300 series of 60 steps, 6",
    "formats/ts_equal_ItalyPowerDemand_TRAIN.ts": "67 series of 24 steps, 2",
    "formats/ts_missing_DodgerLoopGame_TRAIN.ts": "20 series of 288 steps, 2",
    "formats/ts_regression_target_Covid3Month_TRAIN.ts": "140 series of 84 steps",
    "formats/ts_unequal_PickupGestureWiimoteZ_TRAIN.ts": "50 series of 29 to 361 steps, 10",
    "formats/tsv_nan_missing_DodgerLoopGame_TRAIN.tsv": "20 series of 288 steps, 2",
    "formats/tsv_nan_padded_ShakeGestureWiimoteZ_TRAIN.tsv": "50 series of 41 to 385 steps, 10",
    "formats/txt_2018_spaces_Coffee_TRAIN.txt": "28 series of 286 steps, 2",
    "uea/BasicMotions/BasicMotions_TEST.ts": "40 series of 100 steps, 6 channels, 4",
    "uea/Epilepsy/Epilepsy_TEST.ts": "138 series of 206 steps, 3 channels, 4",
    "uea/JapaneseVowels/JapaneseVowels_TEST.ts": "370 series of 7 to 29 steps, 12 channels, 9",
    "uci/AirQualityUCI.csv": "13 series of 1,231 to 9,357 steps",
    "uci/bezdekIris.data": "150 series of 4 steps, 3",
    "uci/data_akbilgic.xlsx": "9 series of 536 steps",
    "uci/dow_jones_index.data": "30 series of 25 steps, 13 channels",
    "uci/isolet5.csv": "1,559 series of 617 steps, 26",
    "uci/seeds_dataset.txt": "210 series of 7 steps, 3",
    "uci/wine.data": "178 series of 13 steps, 3",
}


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_files_read_as_they_stand(data_folder, name):
    assert jaxts.read(data_folder / name).describe().startswith(REAL_FILES[name])


def test_real_files_match_independent_readings(data_folder):
    seeds = data_folder / "uci/seeds_dataset.txt"
    assert_allclose(jaxts.read(seeds).values, np.loadtxt(seeds)[:, :-1])

    air = data_folder / "uci/AirQualityUCI.csv"
    expected = pd.read_csv(air, sep=";", decimal=",").iloc[:9357, 2:15].replace(-200, NAN)
    data = jaxts.read(air, missing=-200)
    assert_array_equal(data.values, expected.T)
    assert_array_equal(data.times, pd.date_range("2004-03-10 18:00", periods=9357, freq="h"))

    dow = data_folder / "uci/dow_jones_index.data"
    closes = pd.read_csv(dow).groupby("stock")["close"].agg(lambda prices: list(prices.str[1:]))
    assert_allclose(jaxts.read(dow, value="close").values, np.array(list(closes), float))

    dodgers = "formats/ts_missing_DodgerLoopGame_TRAIN.ts"
    same = "formats/tsv_nan_missing_DodgerLoopGame_TRAIN.tsv"
    assert_array_equal(*(jaxts.read(data_folder / name).values for name in (dodgers, same)))
