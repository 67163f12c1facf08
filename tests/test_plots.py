import copy
import functools
import io

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxts
from jaxts import cut, plot
from jaxts.inspection import sample_by_cluster
from jaxts.plot.style import colour
from tests.models.write import MODELS, fit, plain, slices

mpl.use("agg")
X = plain()[0]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@functools.cache
def fitted(name):
    return fit(name), slices()[1] if name == "dkca" else MODELS[name][0]()[0]


def rendered(axes):
    np.ravel(axes)[0].figure.savefig(io.BytesIO(), format="raw", dpi=20)
    return axes


def test_a_panel_shows_a_clusters_members_and_its_representative():
    model, _ = fitted("sdcts")
    axes = rendered(plot.clusters(model, X, standardize=False))
    for cluster, panel in enumerate(axes):
        drawn = np.array(panel.collections[0].get_segments())[:, :, 1]
        assert_allclose(np.sort(drawn, axis=0), np.sort(X[model.labels_ == cluster], axis=0))
        assert_allclose(panel.lines[0].get_ydata(), model.cluster_centers_[cluster])
        assert model.ids_[model.medoid_indices_[cluster]] in panel.get_title("left")
    assert len({panel.get_ylim() for panel in axes}) == 1


def test_new_ragged_series_go_on_the_users_axes():
    model, _ = fitted("sdcts")
    ragged, own = [X[0], X[1, :20], X[3, :22]], plt.subplots(3)[1]
    axes = plot.clusters(model, ragged, model.predict(ragged), ax=own)
    assert list(axes) == list(own[:2])
    assert "%" in axes[0].get_xlabel()
    with pytest.raises(ValueError, match=r"labels=model\.predict"):
        plot.clusters(model, ragged)
    with pytest.raises(ValueError, match="3 panels"):
        plot.clusters(model, X, ax=own[0])


def test_days_are_drawn_against_hours():
    load = pd.Series(X.ravel(), pd.date_range("2024-01-01", periods=X.size, freq="45min"))
    panel = plot.clusters(fitted("sdcts")[0], cut(load, "day"), ax=plt.subplots(3)[1])[0]
    assert panel.get_xlabel() == "time of day"
    assert panel.get_xticklabels()[1].get_text() == "06:00"
    assert_allclose(panel.lines[0].get_xdata(), np.arange(32) * 0.75)


def test_a_panel_has_dates_a_median_a_sentence_and_named_outliers():
    model = copy.copy(fitted("sdcts")[0])
    model.outlier_score_ = np.where(np.arange(len(X)) == 4, 9, 1)
    table = pd.DataFrame(X.T, pd.date_range("2020", periods=32, freq="MS"), model.ids_)
    panel = rendered(plot.clusters(model, table, standardize=False))[model.labels_[4]]
    median = np.median(X[model.labels_ == model.labels_[4]], axis=0)
    assert_allclose(panel.lines[1].get_ydata(), median, rtol=1e-6)
    assert_allclose(panel.lines[2].get_ydata(), X[4])
    assert "2021" in panel.xaxis.get_major_formatter().format_ticks(panel.get_xticks())
    name, sentence = (text.get_text().replace("\n", " ") for text in panel.texts)
    assert name == model.ids_[4]
    assert sentence == jaxts.summarize(model, table).description[model.labels_[4]]


def test_channels_are_drawn_all_or_by_name():
    values, names = np.stack([X, -X], axis=2), ("kW", r"$\nope{$")
    data = jaxts.Dataset(values, np.arange(len(X)), channels=names)
    model = jaxts.KMeans(3).fit(data)
    grid = rendered(plot.clusters(model, data, channel=None))
    assert [panel.get_ylabel() for panel in grid[2]] == list(names)
    alone = plot.clusters(model, data, channel=names[1])[2]
    assert_allclose(alone.lines[1].get_ydata(), grid[2, 1].lines[1].get_ydata())
    with pytest.raises(ValueError, match="one of kW"):
        plot.clusters(model, data, channel="price")


@pytest.mark.filterwarnings("ignore:Glyph")
def test_ids_stay_text():
    model = copy.copy(fitted("sdcts")[0])
    model.ids_ = np.array([r"$\nope_{$ Ωж 東京" + "\n"] * len(X), object)
    assert r"$\nope_{$ Ωж 東京" in rendered(plot.clusters(model, X))[0].get_title("left")


def test_many_clusters_are_cut_to_the_largest(rng):
    labels = np.repeat([0, 1, 2], [2, 5000, 3000])
    axes = plot.clusters(fitted("kmeans")[0], rng.random((8002, 2)), labels, max_clusters=2)
    assert [panel.get_title("left")[:9] for panel in axes] == ["Cluster 1", "Cluster 2"]
    assert len(axes[0].collections[1].get_segments()) == 20
    assert "2 largest of 3" in axes[0].figure.get_supxlabel()


def test_feature_points_are_marked():
    ax = rendered(plot.feature_points([0, 1, 2, 3, 2, 1, 1, 1, 1, np.nan], 0.05))
    assert_array_equal(ax.lines[1].get_xydata(), [[0, 0], [3, 3], [5, 1], [8, 1]])


@pytest.mark.parametrize(
    "name",
    ["sdcts", "sdcts-published", "npec", "npec-published", "npe", "profile", "kmeans", "dkca"],
)
def test_the_matrix_and_the_embedding_keep_clusters_together(name):
    model, data = fitted(name)
    labels = getattr(model, "labels_", np.arange(len(data)) % 3)
    matrix = plot.similarity(model, data, labels).images[0].get_array()
    together = np.equal.outer(np.sort(labels), np.sort(labels))
    assert matrix[together].mean() < matrix[~together].mean() / 1.5

    dots = plot.embedding(model, data, labels).collections[0]
    plane, colours = dots.get_offsets(), dots.get_facecolors()
    distances = np.linalg.norm(plane[:, None] - plane[None], axis=2)
    together = (colours[:, None] == colours[None]).all(axis=2)
    assert distances[together].mean() < distances[~together].mean() / 1.5


def test_tsne_says_what_its_axes_mean():
    ax = rendered(plot.embedding(*fitted("kmeans"), method="tsne"))
    assert "t-SNE" in ax.get_xlabel()
    assert sorted(text.get_text() for text in ax.texts) == ["0", "1", "2"]


def test_a_sample_keeps_shares_and_small_clusters(rng):
    labels = rng.permutation(np.repeat([0, 1, 3], [75_000, 25_000, 1]))
    assert_array_equal(labels[sample_by_cluster(labels, 100)], np.repeat([0, 1, 3], [75, 25, 1]))
    assert len(sample_by_cluster(np.arange(1000), 100)) == 100


def test_fifty_clusters_have_fifty_colours():
    assert len({colour(cluster) for cluster in range(50)}) == 50


def test_paths_follow_the_centres():
    model, _ = fitted("dkca")
    centres = np.array([step.centers[0] for step in model.history_])
    assert_allclose(rendered(plot.paths(model)).lines[0].get_xydata(), centres)
    assert_allclose(plot.paths(model, 1).lines[0].get_ydata(), centres[:, 1])
    with pytest.raises(ValueError, match="features must be"):
        plot.paths(model, "height")
    with pytest.raises(TypeError, match="DKCA"):
        plot.paths(fitted("kmeans")[0])


def test_flows_show_sizes_and_moves():
    model = copy.deepcopy(fitted("dkca")[0]).update(move={0: slices()[1][1]})
    ax = rendered(plot.flows(model))
    assert [bar.get_height() for bar in ax.patches] == [8] * 6 + [7, 9, 8]
    widths = [path.vertices[-2, 1] - path.vertices[0, 1] for path in ax.collections[0].get_paths()]
    assert sorted(widths) == [1, 7, 8, 8, 8, 8, 8]
    for _ in range(40):
        model.update(move={0: slices()[1][0]})
    assert not rendered(plot.flows(model)).patches


def test_a_sweep_has_a_panel_for_each_score_and_averages_seeds():
    grid = {"n_clusters": [2, 3, 4], "scaling": ["$a", "b$"], "random_state": [0, 1]}
    table = pd.MultiIndex.from_product(grid.values(), names=grid).to_frame(index=False)
    table = table.assign(silhouette=table.n_clusters + table.random_state, ari=0.5, seconds=1)
    silhouette, _ = rendered(plot.sweep(table))
    assert [line.get_label() for line in silhouette.lines] == ["scaling=$a", "scaling=b$"]
    assert_allclose(silhouette.lines[0].get_xydata(), [[2, 2.5], [3, 3.5], [4, 4.5]])
    (by_name,) = rendered(plot.sweep(table, "scaling", "ari"))
    assert [label.get_text() for label in by_name.get_xticklabels()] == ["$a", "b$"]
    with pytest.raises(ValueError, match="must name columns"):
        plot.sweep(table, "depth")


def test_an_alignment_links_the_steps_of_the_path():
    x, y = [0, 1, np.nan, 3, 0], [0, 0, 1, 3]
    ax = rendered(plot.alignment(x, y))
    links = np.array(ax.collections[0].get_segments())
    assert_array_equal(links[:, :, 0], jaxts.warping_path(x, y).path)
    assert links[:, 0, 1].min() > links[:, 1, 1].max()


@pytest.mark.parametrize("metric", ["dtw", "precomputed"])
def test_a_dendrogram_shows_each_branchs_curves(metric):
    model = jaxts.Hierarchical(3, metric).fit(X if metric == "dtw" else jaxts.pairwise_distances(X))
    tree, curves = rendered(plot.dendrogram(model, X, n_branches=5, n_lines=100))
    assert_allclose([line.get_xdata()[1] for line in tree.lines], model.linkage_[-4:, 2])
    sizes = [len(branch.get_segments()) for branch in curves.collections]
    assert sorted(sizes) == sorted(np.bincount(model.cut(5)))
    assert len(plot.clusters(model, X)) == 3
    with pytest.raises(TypeError, match=r"Fit jaxts\.Hierarchical"):
        plot.dendrogram(jaxts.KShape(), X)


def test_plots_under_a_metric_show_its_distances_and_barycentres():
    model = jaxts.TimeSeriesKMeans(3, scaling=None).fit(X)
    matrix = rendered(plot.similarity(model, X)).images[0].get_array()
    expected = np.sort(jaxts.pairwise_distances(X), axis=None)
    assert_allclose(np.sort(matrix, axis=None), expected, rtol=1e-5)
    assert len(rendered(plot.embedding(model, X)).collections[0].get_offsets()) == len(X)
    assert_allclose(plot.clusters(model, X)[1].lines[0].get_ydata(), model.cluster_centers_[1])
