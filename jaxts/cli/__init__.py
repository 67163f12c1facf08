"""The `jaxts` command. Each command imports JAX and pandas when it runs, so `--help` is quick."""

import atexit
import gc
import io
import os
import re
import sys
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import typer

from jaxts.cli.cluster import cluster
from jaxts.cli.demo import demo
from jaxts.cli.messages import complain, show_warning
from jaxts.cli.predict import predict
from jaxts.cli.sweep import sweep
from jaxts.cli.track import track

MOST_CACHE_BYTES = 2**28
BAD_ENTRY = re.compile(r"Error \w+ persistent compilation cache entry for '([\w.-]+)'")

app = typer.Typer(
    help="Cluster time series. Try `jaxts demo`, then `jaxts cluster FILE`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, cluster, predict, track, sweep):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake ends in one line and status 1, without a traceback."""
    cache = keep_compilations()
    # Searching the libraries' objects for cycles, as they load and at exit, would take a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = partial(_heal_or_show, cache)
            app(arguments, prog_name="jaxts")
    except (ValueError, OSError, ImportError, MemoryError) as error:
        complain(error)
        sys.exit(1)


def keep_compilations() -> Path | None:
    """Have JAX keep compiled kernels in the user's cache folder. Its own settings come first."""
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        with suppress(OSError, RuntimeError):  # Without a home to write to, compile each time.
            base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
            folder = Path(base or Path.home() / ".cache") / "jaxts"
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                _trim(folder)
                os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
                return folder
    return None


def _heal_or_show(cache: Path | None, warning: Warning | str, *details: Any) -> None:
    """JAX never replaces an entry that a full disk cut short. It does write a missing one."""
    if cache and (bad := BAD_ENTRY.match(str(warning))):
        for path in cache.glob(f"{bad[1]}-*-cache"):
            path.unlink(missing_ok=True)
    else:
        show_warning(warning, *details)


def _trim(folder: Path) -> None:
    """Delete the kernels used longest ago, beyond the cache's limit.

    JAX's own limit needs `filelock`, and in 0.10 it fails on kernels that were kept without it.
    """
    kernels = {path: path.stat() for path in folder.glob("*-cache")}
    total = 0
    for path in sorted(kernels, key=lambda path: kernels[path].st_atime, reverse=True):
        total += kernels[path].st_size
        if total > MOST_CACHE_BYTES:
            path.unlink(missing_ok=True)
