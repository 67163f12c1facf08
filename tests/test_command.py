import io
import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import jaxts
from jaxts.cli import main
from jaxts.cli.examples import read_examples
from jaxts.series.tables.options import ReadOptions
from tests.models.write import fit, plain, slices

IDS = ["=1+1", "-5", "007", "'@x", "a,b", "Zoë", *(f"s{number}" for number in range(12))]


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out), dtype={"id": str})


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command in a folder that has `shapes.csv`: three shapes, with ids and labels."""
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(plain()[0], IDS).add_prefix("t").assign(label=list("abc") * 6)
    frame.rename(index={"'@x": "''@x"}).to_csv("shapes.csv", index_label="id")

    def run(line, *more):
        with pytest.raises(SystemExit) as ending:
            main([*line.split(), *map(str, more)])
        return Result(ending.value.code, *capsys.readouterr())

    return run


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-k 3",
        "--method kmeans -k 3",
        "--method npec -k 3 --set n_members=8",
        "--method npec -k 3 --as-published --set n_members=8 --set n_components=2",
    ],
)
def test_each_method_finds_the_shapes(run, flags):
    result = run(f"cluster shapes.csv {flags}")
    assert list(result.table.columns) == ["id", "cluster"]
    assert "Read 18 series of 32 steps, 3 distinct labels: one series in each row" in result.err
    assert "ARI 1.000, purity 1.000" in result.err


def test_as_published_matches_the_estimator(run):
    expected = jaxts.SDCTS.as_published().fit_predict(plain()[0])
    assert list(run("cluster shapes.csv --as-published").table.cluster) == list(expected)


def test_ids_stay_text_in_a_spreadsheet_and_come_back_as_they_were(run):
    assert list(run("cluster shapes.csv").table.id[:5]) == ["'=1+1", "-5", "007", "''@x", "a,b"]
    assert run("cluster shapes.csv --out out.csv").out == ""
    assert list(jaxts.read("out.csv").ids) == IDS
    assert list(jaxts.SDCTS().fit(jaxts.read("shapes.csv")).labels_by_id().index) == IDS


def test_predict_uses_a_saved_model(run):
    fitted = run("cluster shapes.csv -k 3 --save model.jaxts")
    assert run("predict model.jaxts shapes.csv").table.equals(fitted.table)
    jaxts.save(jaxts.NPE(2), "npe.jaxts")
    assert "no clusters" in run("predict npe.jaxts shapes.csv").err


def test_plots_are_written(run, tmp_path):
    assert run("cluster shapes.csv -k 3 --save model.jaxts --plot a.PNG").status == 0
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
    assert run("predict model.jaxts shapes.csv --plot b.svg").status == 0
    assert "Cluster 2: 6 series" in (tmp_path / "b.svg").read_text()


@pytest.mark.parametrize("top", ["", "id;kind\n"])
def test_examples_are_matched_by_id(tmp_path, top):
    path, ids = tmp_path / "examples.csv", np.array(IDS, object)
    path.write_text(f"{top}007;up\n'=1+1;down\n\ns0;\n")
    assert list(read_examples(path, ids, ReadOptions())) == [0, -1, 1] + [-1] * 15
    for line, message in {"7;up": "id '7'", "007;down": "two labels", "s1;a;b": "columns"}.items():
        path.write_text(f"{top}007;up\n{line}\n")
        with pytest.raises(ValueError, match=message):
            read_examples(path, ids, ReadOptions())


def test_examples_may_have_numbers_as_ids_and_labels(tmp_path):
    path = tmp_path / "examples.csv"
    path.write_text("3\t10\n1\t\n0\t2\n")
    assert list(read_examples(path, np.arange(4), ReadOptions())) == [0, -1, -1, 1]


def test_examples_name_the_clusters(run, tmp_path):
    (tmp_path / "some.csv").write_text("id,kind\ns0,c\ns1,a\ns2,b\ns3,c\ns4,a\ns5,b\n")
    result = run("cluster shapes.csv -k 3 --examples some.csv")
    assert "6 examples of 3 labels" in result.err
    assert list(result.table.cluster) == [2, 0, 1] * 6


def test_a_summary_has_a_row_for_each_cluster(run):
    assert run("cluster shapes.csv -k 3 --summary summary.csv").status == 0
    table = pd.read_csv("summary.csv")
    assert list(table["size"]) == [6, 6, 6]
    assert all(len(ids.split("; ")) == 3 for ids in table.least_typical)
    assert table.description.str.startswith("Rises throughout").sum() == 1


@pytest.mark.parametrize("method", ["sdcts", "kmeans"])
def test_scores_are_added_on_request(run, method):
    fitted = run(f"cluster shapes.csv -k 3 --method {method} --scores --save model.jaxts")
    assert list(fitted.table) == ["id", "cluster", "membership", "outlier_score"]
    assert fitted.table.membership.between(0, 1).all()
    assert ": Rises throughout" in fitted.err
    assert "There are no clear groups" not in fitted.err
    placed = run("predict model.jaxts shapes.csv --scores").table
    pd.testing.assert_frame_equal(placed, fitted.table, atol=0.01)


@pytest.mark.parametrize("kind", ["noise", "random walks"])
def test_chance_is_reported(run, rng, kind):
    noise = rng.normal(size=(60, 32))
    np.save("chance.npy", noise if kind == "noise" else noise.cumsum(axis=1))
    message = f"There are no clear groups: the series differ only as {kind} do"
    assert message in run("cluster chance.npy -k 3 --set similarity=outline").err


def test_predict_counts_a_trackers_clusters_by_their_lasting_ids(run, monkeypatch):
    jaxts.save(fit("dkca"), "model.jaxts")
    np.save("points.npy", slices()[1])
    monkeypatch.setattr(jaxts.DKCA, "cluster_ids_", np.array([0, 4, 7]))
    result = run("predict model.jaxts points.npy")
    assert set(result.table.cluster) == {0, 4, 7}
    assert "sizes: 8 in cluster 0, 8 in cluster 4, 8 in cluster 7." in result.err


def test_a_sweep_prints_its_table_and_keeps_the_best_model(run, tmp_path):
    line = "sweep shapes.csv --method kmeans --grid n_clusters=2..4 --grid tol=0..0.1/2"
    result = run(f"{line} --save best.jaxts --plot sweep.png")
    assert result.table[["n_clusters", "tol"]].to_numpy().tolist() == [
        [k, tol] for k in (2, 3, 4) for tol in (0, 0.1)
    ]
    assert "n_clusters=3" in result.err
    assert jaxts.load("best.jaxts").n_clusters == 3
    assert (tmp_path / "sweep.png").exists()
    assert run(f"{line} --out table.csv").out == ""
    assert list(pd.read_csv("table.csv").ari.round(4)) == list(result.table.ari)


def test_a_recording_is_clustered_by_day(run):
    load = pd.Series(plain()[0].ravel(), pd.date_range("2024-01-01", periods=18 * 32, freq="45min"))
    load.iloc[[5, 50, 99]] = -999
    load.to_csv("load.csv", header=["load"], index_label="time")
    assert "add --window" in run("cluster load.csv").err
    result = run("cluster load.csv --window day -k 3 --save days.jaxts")
    assert "took -999 for a gap (--missing none keeps it)" in result.err
    assert run("predict days.jaxts load.csv").table.equals(days := result.table)
    assert list(days.id[:2]) == ["2024-01-01", "2024-01-02"]
    assert list(pd.factorize(days.cluster)[0]) == [0, 1, 2] * 6


def test_empty_series_are_named_and_passed_over(run):
    frame = pd.read_csv("shapes.csv", dtype={"id": str})
    frame.loc[18, ["id", "label"]] = "void", "a"
    frame.to_csv("gaps.csv", index=False)
    for line in ("cluster gaps.csv -k 3 --save model.jaxts", "predict model.jaxts gaps.csv"):
        result = run(line)
        assert "Passed over 1 series without values: void" in result.err
        assert result.out.endswith("\nvoid,\n")
        assert "ARI 1.000" in result.err


def test_a_guessed_class_is_not_scored(run):
    pd.read_csv("shapes.csv").rename(columns={"label": "kind"}).to_csv("kinds.csv", index=False)
    assert "ARI" not in run("cluster kinds.csv -k 3").err
    assert "ARI 1.000" in run("cluster kinds.csv -k 3 --label kind").err


def test_predict_reads_as_cluster_did(run, rng):
    long = pd.DataFrame(plain()[0]).rename_axis(index="shop", columns="week").stack()
    long = long.to_frame("sales").assign(price=rng.random(len(long)), label=1)
    long.to_csv("long.csv", sep=":")
    long[["price", "sales"]].to_csv("new.csv", sep=":")
    line = "cluster long.csv --method kmeans -k 3 --separator : --label label"
    assert "--value sales" in run(line).err.splitlines()[-1]
    fitted = run(f"{line} --value sales --save model.jaxts")
    assert run("predict model.jaxts new.csv").table.equals(fitted.table)


def test_track_evens_out_units_and_reports_centres_in_them(run, rng):
    kinds = np.arange(120) % 2
    points = {"spend": rng.uniform(0, 2000, 120), "returns": kinds / 2 + rng.normal(0, 0.01, 120)}
    table = pd.DataFrame({"year": np.repeat([2023, 2024], 60), "id": np.arange(120) % 60, **points})
    table.to_csv("points.csv", index=False)
    line = "track points.csv -k 2"
    assert list(pd.factorize(run(f"{line} --paths paths.csv").table.cluster)[0]) == list(kinds)
    assert set(pd.read_csv("paths.csv").returns.round(1)) == {0, 0.5}
    assert list(pd.factorize(run(f"{line} --no-standardize").table.cluster)[0]) != list(kinds)
    run(f"{line} --save model.jaxts")
    assert jaxts.load("model.jaxts").scaling_ == "dataset"


@pytest.mark.parametrize("option", ["--out", "--save"])
def test_the_input_is_never_overwritten(run, tmp_path, option):
    before = (tmp_path / "shapes.csv").read_bytes()
    os.link("shapes.csv", "alias.csv")
    for name in ("shapes.csv", tmp_path / "shapes.csv", "alias.csv"):
        assert "would overwrite the input" in run(f"cluster shapes.csv {option}", name).err
    assert (tmp_path / "shapes.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster absent.csv", "absent.csv: No such file"),
        ("cluster .", "folder"),
        ("cluster plain.csv", "--layout rows if each row is a series, or --layout columns"),
        ("cluster shapes.csv --id nobody", "--id nobody names no column"),
        ("cluster shapes.csv --method npec", "Add -k N"),
        ("cluster shapes.csv -k 19", "more clusters than there are series"),
        ("cluster shapes.csv -k 3 --as-published", "takes no -k"),
        ("cluster shapes.csv -k 3 --as-published --method kmeans", "Leave it out"),
        ("cluster shapes.csv --set colour=red", "--set colour is none of"),
        ("cluster shapes.csv --set resolution=-1", "resolution must be"),
        ("cluster shapes.csv --window day", "--time COLUMN"),
        ("cluster shapes.csv --step 3", "Add --window"),
        ("cluster shapes.csv --encoding klingon", "--encoding klingon is unknown"),
        ("cluster shapes.csv --out nowhere/out.csv", "folder that exists"),
        ("cluster shapes.csv --out a --save a", "would overwrite the file of --out"),
        ("cluster shapes.csv --plot a.doc", "must end in .png"),
        ("cluster shapes.csv --method kmeans -k 3 --examples plain.csv", "cannot learn"),
        ("sweep shapes.csv --grid resolution=0.5..2", "0.1..0.3/5"),
        ("sweep shapes.csv --grid depth=1,2", "'depth', which is none of"),
        ("sweep shapes.csv --grid n_clusters=2,3 --out shapes.csv", "would overwrite the input"),
        ("predict shapes.csv shapes.csv", "not a jaxts model file"),
        ("predict plain.csv shapes.csv --out plain.csv", "would overwrite the input"),
    ],
)
def test_a_mistake_gets_one_line(run, tmp_path, line, message):
    (tmp_path / "plain.csv").write_text("north,south\n1,2\n3,4\n")
    status, out, err = run(line)
    assert (status, out) == (1, "")
    assert err.splitlines()[-1].startswith("error: ")
    assert message in err


def test_control_characters_from_a_file_do_not_reach_the_terminal(run, tmp_path):
    (tmp_path / "odd.csv").write_text("id,t1,t2\n\x1b[2J,inf,1\nb,1,2\n")
    assert "Series '\\x1b[2J'" in run("cluster odd.csv").err


def test_the_demo_draws_good_clusters(run):
    status, out, _ = run("demo")
    assert status == 0
    assert "Cluster 2" in out
    assert float(out.split("ARI ")[1][:5]) > 0.7


def test_help_does_not_wait_for_jax_or_pandas(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "jaxts", "cluster", "--help"]
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment)
    assert "Cluster the series" in done.stdout
    assert not {"jax", "pandas", "sklearn"} & set(done.stderr.split())


@pytest.mark.parametrize(
    ("file", "flags", "n_series"),
    [
        ("ucr/Trace/Trace_TRAIN.tsv", "", 100),
        ("ucr/Trace/Trace_TRAIN.tsv", "--as-published", 100),
        ("ucr/Trace/Trace_TRAIN.tsv", "--method npec -k 4", 100),
        ("ucr/Trace/Trace_TRAIN.tsv", "--method npec -k 4 --as-published", 100),
        ("ucr/Trace/Trace_TRAIN.tsv", "--method kmeans -k 4", 100),
        ("uci/AirQualityUCI.csv", "--missing -200", 13),
        ("uci/AirQualityUCI.csv", "--missing -200 --value CO(GT) --window day", 314),
        ("uci/dow_jones_index.data", "--value close", 30),
        ("uci/data_akbilgic.xlsx", "", 9),
    ],
)
def test_real_files(run, data_folder, file, flags, n_series):
    table = run(f"cluster {flags}", data_folder / file).table
    assert table.id.nunique() == n_series
    assert list(np.unique(table.cluster)) == list(range(table.cluster.nunique()))
