"""The `jaxts` command. Each command imports JAX and pandas when it runs, so `--help` is quick."""

import io
import sys
import warnings

import typer

from jaxts.cli.cluster import cluster
from jaxts.cli.demo import demo
from jaxts.cli.messages import complain, show_warning
from jaxts.cli.predict import predict
from jaxts.cli.startup import hasten
from jaxts.cli.sweep import sweep
from jaxts.cli.track import track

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
    if "jax" not in sys.modules:
        hasten()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            app(arguments, prog_name="jaxts")
    except (ValueError, OSError, ImportError, MemoryError) as error:
        complain(error)
        sys.exit(1)
