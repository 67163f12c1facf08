"""`jaxts cluster`."""

import ast
import time
from typing import Annotated, Any, Literal

from typer import Option

import jaxts
from jaxts.cli.messages import say
from jaxts.cli.options import Files, MinCoverage, Out, Save, Seed, Step, Window, reads_files
from jaxts.data.options import ReadOptions

Method = Literal["sdcts", "npec", "kmeans"]


@reads_files
def cluster(
    files: Files,
    method: Annotated[Method, Option(help="The algorithm.")] = "sdcts",
    k: Annotated[
        int | None,
        Option("-k", "--clusters", min=1, help="How many clusters. sdcts can find that out."),
    ] = None,
    as_published: Annotated[
        bool, Option("--as-published", help="Use the paper's settings, not the defaults.")
    ] = False,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Any parameter of the Python estimator."),
    ] = None,
    seed: Seed = 0,
    out: Out = None,
    save: Save = None,
    window: Window = None,
    step: Step = None,
    min_coverage: MinCoverage = 0.75,
    *,
    options: ReadOptions,
) -> None:
    """Cluster the series in one or more files, and print a CSV with the columns id,cluster."""
    from jaxts.cli.output import check_outputs
    from jaxts.cli.steps import read_series, report

    check_outputs(files, out=out, save=save)
    _check_method(method, k, as_published)
    parameters = {"random_state": seed, **dict(map(_parse_setting, settings or []))}
    data = read_series(files, options, window, step, min_coverage)
    if k is not None and k > len(data):
        raise ValueError(f"-k {k} asks for more clusters than there are series ({len(data)}).")
    model = _estimator(method, k, as_published)
    if unknown := sorted(set(parameters) - set(model.get_params())):
        raise ValueError(f"--set {unknown[0]} is none of {', '.join(model.get_params())}.")

    start = time.perf_counter()
    clusters = model.set_params(**parameters).fit_predict(data)
    seconds, found = time.perf_counter() - start, len(set(clusters.tolist()))
    if save is not None:
        jaxts.save(model, save)
    name = type(model).__name__ + " as published" * as_published
    report(
        data, clusters, out, f"{name} found {found} cluster{'s' * (found > 1)} in {seconds:.1f} s."
    )
    if save is not None:
        say(f"Saved the model to {save}.")


def _check_method(method: Method, k: int | None, as_published: bool) -> None:
    if method != "sdcts" and k is None:
        raise ValueError(f"--method {method} needs the number of clusters. Add -k N.")
    if as_published and method == "kmeans":
        raise ValueError("--as-published is for sdcts and npec. Leave it out for kmeans.")
    if as_published and method == "sdcts" and k is not None:
        raise ValueError(
            "SDCTS as published takes no -k: its threshold decides the number of clusters. "
            "Leave -k out, and steer with --set threshold=0.2."
        )


def _estimator(method: Method, k: int | None, as_published: bool) -> Any:
    if method == "kmeans":
        return jaxts.KMeans(k or 1)
    if method == "npec":
        return jaxts.NPEC.as_published(k or 1) if as_published else jaxts.NPEC(k or 1)
    return jaxts.SDCTS.as_published() if as_published else jaxts.SDCTS(k)


def _parse_setting(setting: str) -> tuple[str, Any]:
    name, equals, text = setting.partition("=")
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE; got {setting!r}.")
    try:
        return name.replace("-", "_"), ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return name.replace("-", "_"), text
