"""The `jaxts` command. Each command imports JAX and pandas when it runs, so `--help` is quick."""

import atexit
import gc
import io
import os
import sys
import warnings
from contextlib import suppress
from pathlib import Path

import typer

from jaxts.cli.cluster import cluster
from jaxts.cli.demo import demo
from jaxts.cli.messages import complain, show_warning
from jaxts.cli.predict import predict
from jaxts.cli.sweep import sweep
from jaxts.cli.track import track

MOST_CACHE_BYTES = 2**28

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
    if "jax" not in sys.modules:  # It reads its settings as it loads.
        keep_compilations()
    # Searching the libraries' objects for cycles, as they load and at exit, would take a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            app(arguments, prog_name="jaxts")
    except (ValueError, OSError, ImportError, MemoryError) as error:
        complain(error)
        sys.exit(1)


def keep_compilations() -> None:
    """Keep compiled programs in the user's cache folder, or as JAX's own settings say."""
    settings, switch = os.environ, "JAX_ENABLE_COMPILATION_CACHE"
    named = settings.get("JAX_COMPILATION_CACHE_DIR", "")
    if "://" in named or settings.get(switch, "").lower() in ("false", "0", "no", "off"):
        return
    settings[switch] = "false"  # JAX would hold a second copy.
    with suppress(OSError, RuntimeError):  # Without a home to write to, compile each time.
        base = settings.get("XDG_CACHE_HOME") or settings.get("LOCALAPPDATA")
        folder = Path(named or Path(base or Path.home() / ".cache", "jaxts"))
        settings["JAXTS_CACHE_DIR"] = str(folder)
        if not named:
            _trim(folder)


def _trim(folder: Path) -> None:
    """Delete the kernels used longest ago, beyond the cache's limit."""
    kernels = {path: path.stat() for path in folder.glob("*-cache")}
    total = 0
    for path in sorted(kernels, key=lambda path: kernels[path].st_atime, reverse=True):
        total += kernels[path].st_size
        if total > MOST_CACHE_BYTES:
            path.unlink(missing_ok=True)
