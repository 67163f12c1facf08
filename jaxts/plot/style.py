"""What the plots share: axes, colours and users' text."""

import colorsys
import re
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.font_manager import fontManager
from matplotlib.patheffects import withStroke

from jaxts.series.dataset import listing
from jaxts.settings import check_count

Colour = tuple[float, float, float]

INK = "#222222"
# Fonts that come with Linux, macOS or Windows, and have the scripts that matplotlib's own lacks.
_WIDE_FONTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")


def one_axes(ax: Axes | None, size: tuple[float, float]) -> Axes:
    """`ax`, or the axes of a new figure."""
    if ax is None:
        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def several_axes(ax: Any, count: int, n_columns: int, size: tuple[float, float]) -> np.ndarray:
    """`count` axes: the user's, or the panels of a new figure, each of `size` inches."""
    if ax is None:
        n_rows = -(-count // n_columns)
        figure_size = (n_columns * size[0] + 0.4, n_rows * size[1] + 0.4)
        grid = plt.figure(figsize=figure_size, layout="constrained").add_gridspec(n_rows, n_columns)
        ax = [plt.subplot(grid[at]) for at in range(count)]
    axes = np.ravel(ax)[:count]
    if len(axes) < count:
        raise ValueError(f"This plot has {count} panels, but ax holds {len(axes)}. Pass {count}.")
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return axes


def channel_position(channel: int | str, names: Sequence[str]) -> int:
    """Where a channel, given by its name or its position, is among the `names`."""
    if channel in names:
        return list(names).index(channel)  # type: ignore[arg-type]
    if isinstance(channel, str) or check_count("channel", channel, least=0) >= len(names):
        raise ValueError(
            f"channel must be one of {listing(names, 12)}, or a position below {len(names)}; "
            f"got {channel!r}."
        )
    return channel


def colour(cluster: int) -> Colour:
    """A cluster's colour, the same in every plot. Past the tenth, hues step by the golden angle."""
    if cluster < 10:
        return mpl.colors.to_rgb(mpl.colormaps["tab10"](int(cluster)))
    return colorsys.hsv_to_rgb(
        cluster * 0.382 % 1, (0.8, 0.55)[cluster % 2], 0.65 + cluster % 3 / 10
    )


def legend_above(ax: Axes, **style: Any) -> None:
    """A legend in one row, level with the title, where it hides nothing."""
    ax.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        borderaxespad=0,
        ncols=4,
        frameon=False,
        fontsize=9,
        **style,
    )


def spelled(name: Any, most: int = 28) -> str:
    """A user's id, time or column name on one short line."""
    text = re.sub(
        r"[\x00-\x1f\x7f]", " ", str(pd.Index([name], tupleize_cols=False).astype(str)[0])
    )
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"


def literal() -> dict[str, Any]:
    """Text properties under which `$` is no formula, and other scripts find a font."""
    installed = set(fontManager.get_font_names())
    families = [*mpl.rcParams["font.family"], *(name for name in _WIDE_FONTS if name in installed)]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def tag(ax: Axes, x: float, y: float, cluster: int, crowded: bool, beside: bool = False) -> None:
    """Write a cluster's number where it lies, which no legend of 50 colours could tell."""
    ax.annotate(
        str(cluster),
        (x, y),
        (7, 6) if beside else (0, 0),
        textcoords="offset points",
        ha="center",
        va="center",
        color=INK,
        size=7 if crowded else 10,
        weight="bold",
        path_effects=[withStroke(linewidth=2.5, foreground="white")],
        zorder=5,
    )


def shown(n_drawn: int, n_rows: int, unit: str) -> str:
    return f"{n_rows:,} {unit}" if n_drawn == n_rows else f"{n_drawn:,} of {n_rows:,} {unit}"
