"""Score the defaults on the data that analysts bring: generated groups, and real unlabelled tables.

python -m benchmarks.everyday [FOLDER] [--plots FOLDER]

FOLDER holds the tables that docs/development.md lists under `panels/`.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import jaxts
from benchmarks.everyday_data import GENERATORS, two_peaks
from benchmarks.quality import swept

SEEDS = range(3)
TOLD = 5


def planted(generate) -> pd.Series:
    """The mean ARI against a generator's groups."""
    rows = []
    for seed in SEEDS:
        X, groups = generate(np.random.default_rng(seed))
        k = groups.max() + 1
        labels = {
            "SDCTS(k)": jaxts.SDCTS(k, random_state=seed).fit_predict(X),
            "SDCTS()": jaxts.SDCTS(random_state=seed).fit_predict(X),
            "sweep": swept(X, k, seed),
            "NPEC(k)": jaxts.NPEC(k, random_state=seed).fit_predict(X),
            "k-means": KMeans(k, n_init=10, random_state=seed).fit_predict(scale(X, axis=1)),
        }
        rows.append({name: adjusted_rand_score(groups, each) for name, each in labels.items()})
    return pd.DataFrame(rows).mean()


def panels(folder: Path) -> dict[str, pd.DataFrame]:
    """Each table's complete series, as a frame with a column for each date."""

    def wide(name: str, pattern: str, dates) -> pd.DataFrame:
        table = pd.read_csv(folder / f"{name}.csv", index_col=0).filter(regex=pattern)
        return table.set_axis(dates(table.columns), axis=1)

    def years(columns: pd.Index) -> pd.Index:
        return pd.to_datetime(columns.astype(str), format="%Y")

    gapminder = pd.read_csv(folder / "gapminder.csv").pivot(index="country", columns="year")[
        "gdpPercap"
    ]
    tables = {
        "fertility": wide("fertility", r"^\d{4}$", years).dropna(axis=1, thresh=100),
        "life expectancy": wide("life_expectancy", r"^\d{4}$", years),
        "GDP per head": gapminder.set_axis(years(gapminder.columns), axis=1),
        "COVID-19 cases": wide(
            "covid_confirmed", r"^\d+/", lambda days: pd.to_datetime(days, format="%m/%d/%y")
        ).reset_index(drop=True),
        "stock movements": wide("stock_movements", r"^\d{4}-", pd.to_datetime),
        "weekly sales": wide(
            "weekly_sales", r"^W\d+$", lambda weeks: pd.to_timedelta(7 * np.arange(len(weeks)), "D")
        ),
        "US employment": pd.read_csv(folder / "us_employment.csv", index_col=0, parse_dates=True).T,
    }
    return {name: table.dropna().astype(float) for name, table in tables.items()}


def explained(values: np.ndarray, labels: np.ndarray) -> float:
    means = pd.DataFrame(values).groupby(labels).transform("mean").to_numpy()
    return 1 - np.sum((values - means) ** 2) / np.sum((values - values.mean(axis=0)) ** 2)


def unlabelled(table: pd.DataFrame) -> pd.Series:
    """Explained variance as a share of k-means', and the ARI with a blanking of either end."""
    values, rows = scale(table, axis=1), []
    for seed in SEEDS:
        row = {}
        for name, k in {f"SDCTS({TOLD})": TOLD, "SDCTS()": None}.items():
            model = jaxts.SDCTS(k, random_state=seed).fit(table)
            peer = KMeans(model.n_clusters_, n_init=10, random_state=seed).fit_predict(values)
            row[name] = explained(values, model.labels_) / explained(values, peer)
        row["clusters"] = model.n_clusters_
        blanked, quarter = np.random.default_rng(seed).random(len(table)) < 0.4, table.shape[1] // 4
        for name, steps in {"no start": slice(quarter), "no end": slice(-quarter, None)}.items():
            gappy = table.copy()
            gappy.iloc[blanked, steps] = np.nan
            row[name] = adjusted_rand_score(
                blanked, jaxts.SDCTS(random_state=seed).fit_predict(gappy)
            )
        rows.append(row)
    return pd.DataFrame(rows).mean()


def draw_representations(path: Path) -> None:
    """The picture of docs/defaults.md: each representation's clusters on each kind of data."""
    from matplotlib.figure import Figure

    rng = np.random.default_rng(0)
    time = np.linspace(0, 1, 48) + rng.random((200, 1))
    waves = np.where(np.arange(200)[:, None] % 2, np.sin(19 * time), 3 * time % 1)
    cases = {"days": two_peaks(rng)[0], "recordings": waves + rng.normal(0, 0.05, time.shape)}
    figure = Figure((9, 3.6), layout="constrained")
    for row, (name, X) in zip(figure.subplots(2, 4), cases.items(), strict=True):
        chosen = jaxts.SDCTS(2).fit(X).similarity_
        for pair, similarity in zip(row.reshape(2, 2), ["outline", "profile"], strict=True):
            labels = jaxts.SDCTS(2, similarity).fit_predict(X)
            for cluster, ax in enumerate(pair):
                colour = f"C{cluster}" if similarity == chosen else "grey"
                ax.plot(scale(X[labels == cluster][:5], axis=1).T, color=colour, alpha=0.6, lw=0.9)
                ax.set(xticks=[], yticks=[])
                ax.set_title(
                    f"{name} by {similarity}" + " (chosen)" * (similarity == chosen), size=9
                )
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the defaults on everyday data.")
    parser.add_argument("folder", type=Path, nargs="?", help="real tables")
    parser.add_argument("--plots", type=Path, help="draw each table's clusters into this folder")
    arguments = parser.parse_args()
    for name, table in panels(arguments.folder).items() if arguments.folder else ():
        print(name, unlabelled(table).round(3).to_dict(), flush=True)
        if arguments.plots:
            axes = jaxts.plot.clusters(jaxts.SDCTS().fit(table), table)
            np.ravel(axes)[0].figure.savefig(arguments.plots / f"{name}.png")
    if arguments.plots:
        draw_representations(arguments.plots / "representations.png")
    scores = pd.DataFrame({generate.__name__: planted(generate) for generate in GENERATORS}).T
    scores.loc["mean"] = scores.mean()
    print(scores.round(3).to_string())


if __name__ == "__main__":
    main()
