"""From `--method`, `-k`, `--as-published` and `--set` to an estimator."""

import ast
from collections.abc import Collection
from typing import Annotated, Any, Literal

from typer import Option

import jaxts

Method = Annotated[Literal["sdcts", "npec", "kmeans"], Option(help="The algorithm.")]
Clusters = Annotated[
    int | None, Option("-k", "--clusters", min=1, help="How many clusters. sdcts can find out.")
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
    k: int | None,
    as_published: bool,
    settings: list[str] | None,
    seed: int,
    swept: Collection[str] = (),
) -> Any:
    """The estimator that the flags describe. The `swept` parameters get their values later."""
    pairs = (name_and_text("--set", setting) for setting in settings or [])
    parameters = {"random_state": seed, **{name: literal(text) for name, text in pairs}}
    if method != "sdcts" and k is None and "n_clusters" not in [*parameters, *swept]:
        raise ValueError(f"--method {method} needs the number of clusters. Add -k N.")
    if as_published and method == "kmeans":
        raise ValueError("--as-published is for sdcts and npec. Leave it out for kmeans.")
    if as_published and method == "sdcts" and k is not None:
        raise ValueError(
            "SDCTS as published takes no -k: its threshold decides the number of clusters. "
            "Leave -k out, and steer with --set threshold=0.2."
        )
    model: Any
    if method == "kmeans":
        model = jaxts.KMeans(k or 1)
    elif method == "npec":
        model = jaxts.NPEC.as_published(k or 1) if as_published else jaxts.NPEC(k or 1)
    else:
        model = jaxts.SDCTS.as_published() if as_published else jaxts.SDCTS(k)
    if unknown := sorted(set(parameters) - set(model.get_params())):
        raise ValueError(f"--set {unknown[0]} is none of {', '.join(model.get_params())}.")
    return model.set_params(**parameters)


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
