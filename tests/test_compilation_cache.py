"""The command's cache of compiled programs heals."""

import os
import subprocess
import sys

import pytest

COMMAND = """
from jaxts import cli

@cli.app.command()
def compute():
    import jax
    print(jax.jit(lambda x: x + 1)(1), jax.jit(jax.numpy.negative)(1))

cli.main(["compute"])
"""


@pytest.mark.every_jax
def test_entries_cut_short_are_replaced_without_a_warning(tmp_path):
    def run():
        settings = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
        settings.pop("JAX_COMPILATION_CACHE_DIR", None)
        command = [sys.executable, "-c", COMMAND]
        done = subprocess.run(command, capture_output=True, text=True, env=settings, check=True)
        assert done.stdout.split() == ["2", "-1"]
        assert "compilation cache" not in done.stderr
        return {path: path.stat().st_size for path in tmp_path.glob("jaxts/*-cache")}

    sizes = run()
    for (path, size), share in zip(sizes.items(), (0, 0.5), strict=True):
        os.truncate(path, int(share * size))
    assert run() == pytest.approx(sizes, rel=0.1)
