"""The forms in which statistics offices, finance tools and dashboards publish."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import jaxts

CASES = Path(__file__).parent / "cases"

# fmt: off
FILES = {
    # name: (shape, first ids, first series)
    "a-row-without-values": ((6, 5), ["Aland", "Borland"], [1.5, 2.5, 3.5, 4.5, 5.5]),
    "column-named-day": ((4, 6), ["AAA", "BBB", "DAY"], [10.5, 10.9, 11.2, 11.8, 12.1, 12.7]),
    "column-named-key": ((4, 6), ["AAA", "BBB", "CCC", "KEY"],
        [10.5, 10.9, 11.2, 11.8, 12.1, 12.7]),
    "digit-in-a-code-column": ((4, 6), ["Northby"], [0, 1, 3, 6, 8, 9]),
    "flagged-values": ((4, 5), ["PC,AA"], [5.9, 6.6, 6.0, 5.4, 5.1]),
    "identical-repeated-rows": ((2, 3), ["p1", "p2"], [0.11, 0.25, 0.42]),
    "legend-below-the-table": ((3, 4), ["Aland"], [5.9, 6.6, 6.0, 5.4]),
    "less-than-one": ((3, 6), ["apples: (Aland)"], [0.5, 0.5, 2, 100, 20, 0.5]),
    "mixed-date-header": ((3, 6), ["Aland"], [1, 2, 3, 4, 5, 6]),
    "mostly-empty-text-column": ((3, 6), [1, 2, 3], [102.5, 107.5, 127.5, 140.5, 103.5, 134.5]),
    "province-and-country": ((7, 5), ["Aland", "Borland/North"], [0, 1, 3, 6, 8]),
    "three-line-header": ((3, 5, 2), ["AAA", "BBB"],
        [[10.5, 1200], [10.9, 1350], [11.2, 1100], [11.8, 1500], [12.1, 1420]]),
    "time-in-the-corner": ((6, 5), ["geneA"], [0.1, 0.5, 0.9, 0.4, 0.1]),
    "two-blocks-of-steps": ((24, 4), ["Q0"], [14, 15, 22, 28]),
}

# Each holds the series 1, 2, 4 and 8, 7, 5, with these ids.
FORMS = {
    "World Bank's DataBank": (["Aland", "Borland"], """\
Series Name,Country Name,Country Code,2019 [YR2019],2020 [YR2020],2021 [YR2021]
GDP,Aland,AAA,1,2,4
GDP,Borland,BBB,8,7,5
,,,,,
Last Updated: 12/16/2024,,,,,"""),
    "Eurostat's months": (["A", "B"],
        "geo\\time\t2020M03 \t2020M02 \t2020M01 \nA\t4 p\t2 \t1 \nB\t5 \t7 be\t8 "),
    "Eurostat's SDMX": (["A", "B"], "LAST UPDATE,geo,TIME_PERIOD,OBS_VALUE,OBS_FLAG\n" + "".join(
        f"14/03/24 23:00:00,{'AB'[at // 3]},{2019 + at % 3},{value},{'e' * (at == 2)}\n"
        for at, value in enumerate([1, 2, 4, 8, 7, 5]))),
    "OECD": (["Aland", "Borland"], "REF_AREA,Reference area,TIME_PERIOD,OBS_VALUE,DECIMALS\n"
        "BBB,Borland,2020-Q2,7,1\nAAA,Aland,2020-Q3,4,1\nAAA,Aland,2020-Q1,1,1\n"
        "BBB,Borland,2020-Q1,8,1\nAAA,Aland,2020-Q2,2,1\nBBB,Borland,2020-Q3,5,1"),
    "years and periods": (["A", "B"], "series_id,year,period,value\nA,2019,M12,1\nA,2020,M01,2\n"
        "A,2020,M02,4\nB,2019,M12,8\nB,2020,M01,7\nB,2020,M02,5"),
    "details below the names": (["GDP", "CPI"], "Title,GDP,CPI\nUnit,m,Index\n"
        "Release Date,14-05-2024,14-05-2024\n2020 Q1,1,8\n2020 Q2,2,7\n2020 Q3,4,5"),
    "merged cells": (["A", "B"], "Region,2019,,2020\n,Q3,Q4,Q1\nA,1,2,4\nB,8,7,5\n"),
    "school years": (["A", "B"], "School,2010-11,2011-12,2012-13\nA,1,2,4\nB,8,7,5"),
    "flag columns": (["Rice", "Tea"],
        "Area,Item,Y1961,Y1961F,Y1962,Y1962F,Y1963\nAland,Rice,1,A,2,E,4\nAland,Tea,8,A,7,A,5"),
    "Zillow": (["Katy", "Troy"], "RegionID,SizeRank,RegionName,State,2024-01-31,2024-02-29,"
        "2024-03-31\n394,0,Katy,TX,1,2,4\n753,1,Troy,NY,8,7,5"),
    "a grid": ([1.5, 2.5], "lat,lon,time,t2m\n" + "".join(
        f"50.5,{1.5 + at // 3},2024-01-0{1 + at % 3},{value}\n"
        for at, value in enumerate([1, 2, 4, 8, 7, 5]))),
    "constant columns": (["A", "B"], "site,lat,code,day,v\nA,1.5,7,1,1\nA,1.5,7,2,2\nA,1.5,7,3,4\n"
        "B,2.5,9,1,8\nB,2.5,9,2,7\nB,2.5,9,3,5"),
    "dates of signing up": (["A", "B"], "user,joined,month,spend\n" + "".join(
        f"{'AB'[at // 3]},2023-05-1{at // 3},{1 + at % 3},{value}\n"
        for at, value in enumerate([1, 2, 4, 8, 7, 5]))),
    "another language": (["A", "B"],
        "Land;Jahr;Wert\nA;2019;1,0\nA;2020;2\nA;2021;4\nB;2019;8\nB;2020;7\nB;2021;5"),
}
# fmt: on


@pytest.mark.parametrize("name", FILES)
def test_case_files(name):
    shape, ids, first = FILES[name]
    data = jaxts.read(CASES / f"{name}.csv")
    assert (data.values.shape, data.ids[: len(ids)].tolist(), data.labels) == (shape, ids, None)
    assert_array_equal(data.values[0], first)


@pytest.mark.parametrize("form", FORMS)
def test_forms(tmp_path, form):
    ids, text = FORMS[form]
    (tmp_path / "a.csv").write_text(text)
    data = jaxts.read(tmp_path / "a.csv")
    assert_array_equal(data.values, [[1, 2, 4], [8, 7, 5]])
    assert data.ids.tolist() == ids


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("identical-repeated-rows", "dropped 3 identical rows"),
        ("less-than-one", "'<1' as 0.5"),
        ("mixed-date-header", "'1/30/21' and like '2002-01-21'"),
    ],
)
def test_what_was_changed_is_told(name, note):
    assert note in jaxts.read(CASES / f"{name}.csv").layout


def test_repeated_times_have_a_way_on():
    with pytest.raises(ValueError, match="repeats='mean'"):
        jaxts.read(CASES / "same-second.csv")
    data = jaxts.read(CASES / "same-second.csv", repeats="mean")
    np.testing.assert_allclose(data.values[0], [20.15, 20.75, 21.35])


@pytest.mark.parametrize("name", ["late-starters", "early-stoppers"])
def test_missing_ends_are_not_filled(name):
    frame = pd.read_csv(CASES / f"{name}.csv", index_col=0)
    assert_array_equal(jaxts.read(CASES / f"{name}.csv").values, frame)


def test_blocks_of_steps_are_chosen_or_become_channels():
    frame = pd.DataFrame(
        [["a", 1, 2, 3, 4, 5, 6]], columns=["id", "x1", "y1", "x2", "y2", "x3", "y3"]
    )
    with pytest.raises(ValueError, match=r"value='x1\.\.x3,y1\.\.y3'"):
        jaxts.read(frame)
    assert_array_equal(jaxts.read(frame, value="y1..y3").values, [[2, 4, 6]])
    data = jaxts.read(frame, value="x1..x3,y1..y3")
    assert (data.values.tolist(), data.channels) == ([[[1, 2], [3, 4], [5, 6]]], ("x", "y"))


@pytest.mark.parametrize("steps", ["Nov Dec Jan Feb", "22:00 23:00 0:00 1:00", "w51 w52 w1 w2"])
def test_a_cycle_may_start_anywhere(steps):
    assert_array_equal(
        jaxts.read(pd.DataFrame([range(4)], columns=steps.split())).values, [range(4)]
    )


def test_one_level_of_a_header_selects_columns():
    data = jaxts.read(CASES / "three-line-header.csv", value="Close", time="Date")
    assert (data.values.shape, list(data.ids)) == ((3, 5), ["AAA", "BBB", "CCC"])


def test_advice_never_turns_data_into_gaps():
    frame = pd.DataFrame({"id": list("abc"), "t1": ["1", "2", "3.5 kg"], "t2": 1.0})
    with pytest.raises(ValueError, match=r"3\.5 kg") as refusal:
        jaxts.read(frame)
    assert "missing" not in str(refusal.value)


PANELS = {
    "covid_confirmed": "266 series of 187 steps",
    "fertility": "219 series of 0 to 52 steps",
    "gapminder": "142 series of 12 steps, 3 channels",
    "life_expectancy": "187 series of 301 steps",
    "stock_movements": "60 series of 963 steps",
    "us_employment": "23 series of 120 steps",
    "weekly_sales": "811 series of 52 steps",
}


@pytest.mark.parametrize("name", PANELS)
def test_real_panels(data_folder, name):
    assert jaxts.read(data_folder / f"panels/{name}.csv").describe() == PANELS[name]
