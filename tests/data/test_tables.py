"""Tables as people write them: each is read rightly, or refused with the option that settles it."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import jaxts
from jaxts.io import limits
from jaxts.series.tables.cells import parse_number
from jaxts.series.tables.formulas import escape, unescape

NAN = np.nan
IDS = ["east", "north", "west"]
VALUES = np.array([[1.5, -2.25, 1300.5, 4], [8.5, 7.25, -6.5, 5.5], [0.5, 3.5, 2.25, 1.75]])
DATES = pd.date_range("2024-01-11", periods=4)


@pytest.fixture
def read(tmp_path):
    def read(text, name="table.csv", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return jaxts.read(tmp_path / name, **options)

    return read


def cells_of(layout):
    frame = pd.DataFrame(VALUES, pd.Index(IDS, name="id"), DATES.rename("date"))
    if layout == "rows":
        frame = frame.set_axis(["t1", "t2", "t3", "t4"], axis=1).reset_index()
    elif layout == "columns":
        frame = frame.T.reset_index()
    elif layout == "long":
        frame = frame.stack().rename("value").reset_index()
    else:
        return [[label, *row] for label, row in zip([1, 2, 1], VALUES.tolist(), strict=True)]
    return [list(frame.columns), *frame.to_numpy().tolist()]


def spelled(rows, separator=",", end="\n", date="%Y-%m-%d", number=str, top="", bottom=""):
    def spell(cell):
        if isinstance(cell, pd.Timestamp):
            return cell.strftime(date)
        return number(cell) if isinstance(cell, float) else str(cell)

    return top + "".join(separator.join(map(spell, row)) + end for row in rows) + bottom


SPELLINGS = {
    "plain": {},
    "semicolons": {"separator": ";"},
    "tabs": {"separator": "\t"},
    "bars": {"separator": "|"},
    "spaces": {"separator": "  "},
    "comma and space": {"separator": ", "},
    "decimal commas": {"separator": ";", "number": lambda x: str(x).replace(".", ",")},
    "quoted decimal commas": {"number": lambda x: f'"{x}"'.replace(".", ",")},
    "prices": {"number": lambda x: f'"${x:,.2f}"' if x > 0 else f'"(${-x})"'},
    "thousands points": {
        "separator": ";",
        "number": lambda x: f"{x:_.2f}".replace(".", ",").replace("_", "."),
    },
    "windows": {"end": "\r\n", "top": "\ufeff"},
    "old mac": {"end": "\r"},
    "trailing separator": {"end": ",\n"},
    "empty rows": {"end": "\n\n", "bottom": ",,\n  \n"},
    "title": {"top": "Sales, by region\n\n"},
    "export details": {"top": "Exported,2024-02-01\nRows,4\n\n"},
    "totals": {"bottom": "Total,10.5,8.5\n"},
    "totals and a source": {"bottom": "Total,10.5,8.5\n\nSource: Eurostat, 2024\n* estimated\n"},
    "code fence": {"top": "```csv\n", "bottom": "```\n"},
    "title on two lines": {"top": '"Sales\nby region"\n'},
    "day first": {"date": "%d/%m/%Y"},
    "month first": {"date": "%m/%d/%y"},
    "month names": {"date": "%d-%b-%Y"},
    "compact dates": {"date": "%Y%m%d"},
    "zoned": {"date": "%Y-%m-%dT00:00+02:00"},
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("layout", ["rows", "columns", "long", "ucr"])
def test_spellings_give_the_clean_result(read, layout, spelling):
    data = read(spelled(cells_of(layout), **SPELLINGS[spelling]))
    assert_array_equal(data.values, VALUES)
    if layout == "ucr":
        assert_array_equal(data.labels, [1, 2, 1])
    else:
        assert list(data.ids) == IDS
    if layout in ("columns", "long"):
        assert_array_equal(data.times, DATES)


@pytest.mark.parametrize("layout", ["rows", "columns", "long"])
def test_letter_case_and_column_order_do_not_matter(read, layout):
    header, *body = cells_of(layout)
    data = read(spelled([row[::-1] for row in [[name.upper() for name in header], *body]]))
    order = np.argsort(data.ids)
    assert [name.lower() for name in data.ids[order]] == IDS
    assert_array_equal(data.values[order], VALUES)


# fmt: off
READINGS = {
    # text: (values, ids, labels)
    "1,2,4\n3,1,7\n": ([[1, 2, 4], [3, 1, 7]], [0, 1], None),
    "1,2,3,4\n2,3,4,5\n4,3,2,1\n": ([[1, 2, 3, 4], [2, 3, 4, 5], [4, 3, 2, 1]], [0, 1, 2], None),
    "0,1,2\n.5,.1,.3\n.2,.9,.1\n": ([[.5, .1, .3], [.2, .9, .1]], [0, 1], None),
    ",0,1,2\n7,5,1,3\n9,2,9,1\n": ([[5, 1, 3], [2, 9, 1]], [7, 9], None),
    "id,2020,2021\nNA,5,1\nNone,NA,9\n": ([[5, 1], [NAN, 9]], ["NA", "None"], None),
    "land,2019,2020,2021\na,1.5,2,4\nb,1,5,6\n": ([[1.5, 2, 4], [1, 5, 6]], ["a", "b"], None),
    "id,t1,t10,t2\n007,1,3,2\n7,4,6,5\n": ([[1, 2, 3], [4, 5, 6]], ["007", "7"], None),
    "id,a,b\n1.10,1,3\n1.1,4,6\n": ([[1, 3], [4, 6]], ["1.10", "1.1"], None),
    "id,a,b\n9007199254740993,1,3\n\n5,4,6\n": ([[1, 3], [4, 6]], [2**53 + 1, 5], None),
    "shop,w1,w2,w3\n11,5,1,3\n15,2,9,1\n": ([[5, 1, 3], [2, 9, 1]], [11, 15], None),
    "shop,Jan,Feb,Mar\n11,5,1,3\n15,2,9,1\n": ([[5, 1, 3], [2, 9, 1]], [11, 15], None),
    "t1,t2,t3,total\n5,1,3,9\n2,6,1,9\n": ([[5, 1, 3], [2, 6, 1]], [0, 1], None),
    "17,.5,.1\n23,.2,.9\n": ([[.5, .1], [.2, .9]], [17, 23], None),
    "7,1,.5,.1\n8,2,.2,.9\n9,1,.3,.3\n": ([[.5, .1], [.2, .9], [.3, .3]], [7, 8, 9], [1, 2, 1]),
    ".5,.1,u\n.2,.9,u\n.3,.3,d\n": ([[.5, .1], [.2, .9], [.3, .3]], [0, 1, 2], ["u", "u", "d"]),
    "0,.5,.1\n0,.2,.9\n": ([[0, .5, .1], [0, .2, .9]], [0, 1], None),
    "2,.5,.1\n2,.2,.9\n": ([[.5, .1], [.2, .9]], [0, 1], [2, 2]),
    "1,.9,.8\n0,.1,.2\n": ([[1, .9, .8], [0, .1, .2]], [0, 1], None),
    ",who,date,load\n0,a,2024-01-01,5\n1,a,2024-01-02,6\n2,b,2024-01-01,7\n3,b,2024-01-02,8\n":
        ([[5, 6], [7, 8]], ["a", "b"], None),
    "meter,time,v\n7,1,.5\n9,2,.1\n7,6,.6\n9,9,.2\n": ([[.5, .6], [.1, .2]], [7, 9], None),
    "site,t,v\na,1,5\nb,2,7\na,6,6\nb,9,8\n": ([[5, 6], [7, 8]], ["a", "b"], None),
    "0.5 1.5 0.25\n": ([[.5, 1.5, .25]], [0], None),
    "No,day,a\n" + "".join(f"{n},{7 * n},5\n" for n in range(5)): ([[5] * 5], ["a"], None),
    "id,week,hours\na,1,40\na,2,35\n": ([[40, 35]], ["a"], None),
    "a,1.5,1\nb,2,9,1,3\n": ([[1.5, 1, NAN, NAN], [2, 9, 1, 3]], ["a", "b"], None),
    "1.5,2.5\nNaN,NaN\n3.5,4.5\n": ([[1.5, 2.5], [NAN, NAN], [3.5, 4.5]], [0, 1, 2], None),
    "1.5\t2.5\n3.5\t\t4.5\n": ([[1.5, 2.5], [3.5, 4.5]], [0, 1], None),
    "1.5\t\t2.5\n3.5\t1.5\t4.5\n": ([[1.5, NAN, 2.5], [3.5, 1.5, 4.5]], [0, 1], None),
    "load\n1.5\n\n2.5\n": ([[1.5, NAN, 2.5]], ["load"], None),
    "date,101,102\n2024-01-02,3,4\n2024-01-01,1,2\n": ([[1, 3], [2, 4]], [101, 102], None),
    "month,a,b\nJan,1,2\nFeb,3,4\n": ([[1, 3], [2, 4]], ["a", "b"], None),
    "year,month,a\n2024,1,2\n2023,12,1\n": ([[1, 2]], ["a"], None),
    "Date,Time,a\n2024-01-01,1:00 PM,2\n2024-01-01,9:00 AM,1\n": ([[1, 2]], ["a"], None),
    "date,a,b\n,kW,kW\n2024-01-01,1,2\n2024-01-02,3,4\n": ([[1, 3], [2, 4]], ["a", "b"], None),
    ",TL,USD\ndate,x,x\n2024-01-01,1,2\n2024-01-02,3,4\n":
        ([[1, 3], [2, 4]], ["TL", "USD"], None),
    "day,00:00,08:00,16:00\nMon,1,2,3\nTue,4,5,6\n": ([[1, 2, 3], [4, 5, 6]], ["Mon", "Tue"], None),
    "shop,week,sales\n5,1,10\n5,2,20\n3,2,40\n3,1,30\n": ([[30, 40], [10, 20]], [3, 5], None),
    "unique_id,ds,y\nb,1,1\nb,2,2\na,1,3\na,2,4\n": ([[3, 4], [1, 2]], ["a", "b"], None),
    "item_id,timestamp,target\na,1,1\na,2,2\nb,1,3\nb,2,4\n": ([[1, 2], [3, 4]], ["a", "b"], None),
    "id,t,v,class\na,1,1,x\na,2,2,x\nb,1,3,y\nb,2,4,y\n":
        ([[1, 2], [3, 4]], ["a", "b"], ["x", "y"]),
    "a_id,b_id,t,v\n1,1,0,1\n1,1,1,2\n1,2,0,3\n1,2,1,4\n2,1,0,5\n2,1,1,6\n":
        ([[1, 2], [3, 4], [5, 6]], ["1/1", "1/2", "2/1"], None),
    'id,t,v\n"a\nb",1,1\n"a\nb",2,2\nc,1,3\nc,2,4\n': ([[1, 2], [3, 4]], ["a\nb", "c"], None),
    'day,"north\n(kW)",south\n1,1,3\n2,2,4\n': ([[1, 2], [3, 4]], ["north (kW)", "south"], None),
    "id,t,v\nA,1,1\nTotal,1,3\nA,2,2\nTotal,2,4\n": ([[1, 2], [3, 4]], ["A", "Total"], None),
    "id,t1,t2\na,1,2\nb,,\n": ([[1, 2], [NAN, NAN]], ["a", "b"], None),
    "id,value\na,1\nb,3\na,2\nb,4\n": ([[1, 2], [3, 4]], ["a", "b"], None),
}

QUESTIONS = {
    # text: (what the message says, options that settle it, the shape of the values then)
    "north,south\n1,2\n3,4\n5,6\n": ("layout='columns'", {"layout": "columns"}, (2, 3)),
    "date,h0,h1,h2\n2024-01-01,1,2,3\n2024-01-02,4,5,6\n": ("layout=", {"layout": "rows"}, (2, 3)),
    "id,date,a,b\n1,2024-01-01,1,2\n2,2024-01-02,4,5\n3,2024-01-03,4,5\n":
        ("layout=", {"layout": "columns"}, (2, 3)),
    "a,0,1.5\na,1,2.5\nb,0,3.5\nb,1,1.5\n": ("id=0 and time=1", {"id": 0, "time": 1}, (2, 2)),
    "".join(f"{n / 10},{n % 3}.5,{n % 4}.5\n" for n in range(12)):
        ("layout=", {"layout": "columns"}, (2, 12)),
    "1,50,70,20\n2,30,10,90\n1,44,12,85\n": ("label=0", {"label": 0}, (3, 3)),
    "id,variable,value\na,x10,2\nb,x10,4\na,x2,1\nb,x2,3\n": ("time=", {"time": 1}, (2, 2)),
    "time,T1,T2,T3,state\n07:00,1,2,3,on\n07:01,4,5,6,on\n":
        ("layout=", {"layout": "columns"}, (3, 2)),
    "507,5,7,2\n312,3,1,9\n944,4,1,8\n": ("id=0", {"id": 0}, (3, 3)),
    "sec,a,b\n0,1,2\n.5,4,1\n1,2,2\n1.5,7,1\n": ("layout=", {"layout": "columns"}, (2, 4)),
    "t,shift,v\n1,x,5\n2,y,6\n3,x,7\n4,y,8\n": ("id='shift'", {"layout": "columns"}, (1, 4)),
    "Woche,nord\nKW 1,5\nKW 2,7\nKW 3,6\n": ("ids or times", {"layout": "columns"}, (1, 3)),
    "1,2,3,4\n4,1,2,1\n": ("header=0", {"header": 0}, (2, 4)),
    "date,a\n01/02/2024,1\n01/03/2024,2\n": ("dayfirst=True", {"dayfirst": False}, (1, 2)),
    "id;a;b\nx;1,234;5\ny;7;2,500\n": ("decimal=','", {"decimal": ","}, (2, 2)),
    "id,a,b\nx,1,gone\ny,7,2\nz,1,3\n": ("line 2, column 'b': 'gone'", {"missing": "gone"}, (3, 2)),
    "id,a,b\nCafé,1,2\nb,3,4\n".encode("cp1252"): ("encoding=", {"encoding": "cp1252"}, (2, 2)),
    "id,a,b\na,1,2\nb,3,4\n".encode("utf-16"): ("encoding=", {"encoding": "utf-16"}, (2, 2)),
    "a,1,2\nb,3,4\n".encode("utf-16-le"): ("encoding", {"encoding": "utf-16-le"}, (2, 2)),
    "time,site,a,b\n1,x,1,2\n2,y,3,4\n3,x,5,6\n4,y,7,8\n": ("id='site'", {"id": "site"}, (2, 2, 2)),
}

REFUSALS = {
    "": "empty",
    "id,a,b\n": "no rows",
    "date,a\n" + "".join(f"24-01-1{n},1\n" for n in range(5)): "year could come first",
    "id,a,b\nx,1,5,2\ny,3,4\n": "Line 2 has more fields",
    "id,a,b\n" + "x,1,5\n" * 300 + "y,3,4,5\n": "Line 302 has more fields",
    'id,a,b\nx,1,2\n"y,3,4\n': "stray quote",
    'id,a,b\n"x,1,2\ny,3,4\n': "stray quote",
    "id,t,v\na,1,1\na,2,2\nb,1,3\na,1,4\n": "time 1 is repeated for id 'a', in line 2 and line 5",
    "date,a\n2024-01-01,1\n2024-01-02,2\n2024-01-02,3\n": "2024-01-02 is repeated",
    "date,a\n2024-02-28,1\n2024-02-29,2\n2024-02-30,3\n": "line 4, column 'date': '2024-02-30'",
    "id,t,v\na,1,1\na,2,2\n,3,3\n": "line 4, column 'id'",
    "id,t,v\na,1,1\na,2,2\na,3,2\nA,4,3\n": "'A' has one row",
    "id;a;b\nx;1,5;2,5\ny;3,5;4.25\n": "'4.25' does not fit decimal=','",
}
# fmt: on


@pytest.mark.parametrize("text", READINGS, ids=lambda text: text[:30])
def test_tables_that_speak_for_themselves(read, text):
    values, ids, labels = READINGS[text]
    data = read(text)
    assert_array_equal(data.values, values)
    assert data.ids.tolist() == ids
    assert (data.labels if data.labels is None else data.labels.tolist()) == labels


@pytest.mark.parametrize("text", QUESTIONS, ids=lambda text: repr(text[:30]))
def test_an_ambiguous_table_names_the_option_that_settles_it(read, text):
    message, options, shape = QUESTIONS[text]
    with pytest.raises(ValueError, match=message):
        read(text)
    assert read(text, **options).values.shape == shape


@pytest.mark.parametrize("text", REFUSALS, ids=lambda text: text[-30:])
def test_a_faulty_table_is_refused_with_the_place(read, text):
    with pytest.raises(ValueError, match=f"table.csv: .*{REFUSALS[text]}"):
        read(text)


def test_options_name_columns_by_name_or_position(read):
    text = "k,a,b,c,d\n1,2,3,4,5\n6,7,8,9,0\n"
    data = read(text, id="K", label=-1, ignore="2")
    assert_array_equal(data.values, [[2, 4], [7, 9]])
    assert (list(data.ids), list(data.labels)) == ([1, 6], [5, 0])
    assert_array_equal(read(text, layout="columns", value="c,a").values, [[4, 9], [2, 7]])
    assert read("1,.5,.1\n2,.2,.9\n1,.3,.3\n", label="none").values.shape == (3, 3)
    with pytest.raises(ValueError, match=r"id='z' names no column.*'k', 'a'"):
        read(text, id="z")
    with pytest.raises(ValueError, match="'k' twice"):
        read(text, id="k", label=0)


def test_a_marker_is_missing_however_it_is_spelled(read):
    data = read("id;a;b\n-200;-200;1,5\nb;2,5;-200,0\n", missing=-200)
    assert_array_equal(data.values, [[NAN, 1.5], [2.5, NAN]])
    assert list(data.ids) == ["-200", "b"]


def test_the_layout_names_every_column_that_is_not_data(read):
    data = read("Title\ndate,weekday,a,b,note\n2024-01-01,1,1,2,x\n2024-01-02,2,3,4,y\n")
    assert data.layout == (
        "one series in each column; times from column 'date'; "
        "left out columns 'weekday', 'note'; skipped line 1"
    )


@pytest.mark.parametrize("line", ["{id},{t},1.5\n", "{t},{id},1.5\n"])
def test_a_padded_id_far_down_a_file_keeps_its_zeros(read, line):
    ids = [*map(str, range(1, 300)), "007"]
    rows = [("id", "t")] + [(name, step) for name in ids for step in (1, 2)]
    data = read("".join(line.format(id=name, t=step) for name, step in rows).replace("1.5", "v", 1))
    assert sorted(data.ids) == sorted(ids)


def test_a_long_line_far_down_is_kept_unless_the_padding_would_be_huge(read, monkeypatch):
    text = "1.5,2.5\n" * 300 + ",".join(["3.5"] * 99)
    assert read(text).values.shape == (301, 99)
    monkeypatch.setattr(limits, "MOST_CELLS", 1000)
    with pytest.raises(ValueError, match="long table"):
        read(text)


def test_the_clocks_going_back_repeats_no_time(read):
    times = pd.date_range("2024-10-27", periods=5, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"a": np.arange(5.0)}, times)
    for data in (read(frame.to_csv()), jaxts.read(frame)):
        assert_array_equal(data.times, pd.date_range("2024-10-27", periods=5, freq="h"))


@given(st.text(st.sampled_from("'=+-@\t; 15a."), max_size=5))
def test_escaping_is_undone_and_leaves_no_formula(text):
    cell = escape(text)
    assert unescape(cell) == text
    for field in re.split("[;\t]", cell):
        assert field[:1] not in tuple("=+-@") or parse_number(field, ".") is not None


def test_escape_codes_are_written_as_text():
    assert escape("\x1b[2J") == r"\x1b[2J"


def test_a_repeated_time_in_utc_is_no_change_of_clocks(read):
    with pytest.raises(ValueError, match="is repeated"):
        read("time,a\n2024-04-07 01:00Z,1\n2024-04-07 02:00Z,2\n2024-04-07 02:00Z,3\n")


@pytest.mark.parametrize(
    "lengths", [(3, 3, 3), (60_000, 50_000), (3, 1, 2), (9, 1, 1, 1, 1, 1, 1, 1, 1)]
)
def test_shuffled_rows_are_sorted_however_full_the_grid_is(rng, lengths):
    ids = np.repeat(range(len(lengths)), lengths)
    times = np.concatenate([range(length) for length in lengths])
    frame = pd.DataFrame({"id": ids, "time": times, "value": rng.random(len(ids)), "label": -ids})
    data = jaxts.read(frame.sample(frac=1, random_state=0))
    assert_array_equal(np.concatenate(data.values), frame["value"])
    assert_array_equal(np.concatenate(data.each_times()), times)
    assert_array_equal(data.labels, -data.ids)
