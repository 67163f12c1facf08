"""From `--method`, `--metric`, `-k`, `--as-published` and `--set` to an estimator."""

import ast
from collections.abc import Collection
from typing import Annotated, Any, Literal

from typer import Option

import jaxts

ESTIMATORS = {
    "sdcts": "SDCTS",
    "npec": "NPEC",
    "kmeans": "KMeans",
    "kshape": "KShape",
    "kmedoids": "KMedoids",
    "hierarchical": "Hierarchical",
}
FINDS_K = ("sdcts", "hierarchical")

Method = Annotated[
    Literal["sdcts", "npec", "kmeans", "kshape", "kmedoids", "hierarchical"],
    Option(help="The algorithm."),
]
Metric = Annotated[
    Literal["dtw", "soft-dtw", "msm", "sbd", "euclidean", "profile", "outline"] | None,
    Option(help="How to compare series. Limit the warping with --set window=0.1."),
]
Clusters = Annotated[
    int | None,
    Option(
        "-k", "--clusters", min=1, help="How many clusters. sdcts and hierarchical can find out."
    ),
]
AsPublished = Annotated[
    bool, Option("--as-published", help="Use the paper's settings, not the defaults.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Any parameter of the Python estimator."),
]


def build_estimator(
    method: str,
    metric: str | None,
    k: int | None,
    as_published: bool,
    settings: list[str] | None,
    seed: int,
    swept: Collection[str] = (),
) -> Any:
    """The estimator that the flags describe. The `swept` parameters get their values later."""
    pairs = (name_and_text("--set", setting) for setting in settings or [])
    parameters = {"random_state": seed, **{name: literal(text) for name, text in pairs}}
    if metric is not None:
        if method in ("npec", "kshape") or as_published:
            raise ValueError(
                f"--method {method}{' --as-published' * as_published} has a distance of its own. "
                "Leave --metric out, or use sdcts, kmeans, kmedoids or hierarchical."
            )
        parameters["similarity" if method == "sdcts" else "metric"] = metric
    named = [*parameters, *swept]
    if method not in FINDS_K and k is None and "n_clusters" not in named:
        raise ValueError(f"--method {method} needs the number of clusters. Add -k N.")
    if as_published:
        model = _published(method, k)
    else:
        name = (
            "TimeSeriesKMeans" if method == "kmeans" and "metric" in named else ESTIMATORS[method]
        )
        model = getattr(jaxts, name)(k if method in FINDS_K else k or 1)
    if unknown := sorted(set(parameters) - set(model.get_params())):
        raise ValueError(f"--set {unknown[0]} is none of {', '.join(model.get_params())}.")
    return model.set_params(**parameters)


def _published(method: str, k: int | None) -> Any:
    if method == "npec":
        return jaxts.NPEC.as_published(k or 1)
    if method != "sdcts":
        raise ValueError(f"--as-published is for sdcts and npec. Leave it out for {method}.")
    if k is not None:
        raise ValueError(
            "SDCTS as published takes no -k: its threshold decides the number of clusters. "
            "Leave -k out, and steer with --set threshold=0.2."
        )
    return jaxts.SDCTS.as_published()


def name_and_text(flag: str, setting: str) -> tuple[str, str]:
    name, equals, text = setting.partition("=")
    if not equals:
        raise ValueError(f"{flag} takes NAME=VALUE; got {setting!r}.")
    return name.strip().replace("-", "_"), text.strip()


def literal(text: str) -> Any:
    """A number, None, True or False as Python spells them; any other word stays text."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text
