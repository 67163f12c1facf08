"""The command's cache of compiled programs, and its imports."""

import os
import subprocess
import sys

import pytest

from jaxts.cli.startup import keep_compilations

COMMAND = """
from jaxts import cli

@cli.app.command()
def compute():
    import jax, numpy as np
    from jaxts.backend.programs import program

    @program(static=("power",), donate=("x",))
    def largest(x, power):
        print("traced")
        return jax.numpy.linalg.eigvalsh(x)[-1] ** power

    x = np.diag([1.0, 2.0])
    print(largest(x, 1), largest(x, 2))
    with jax.enable_x64():
        print(largest(x, 1).dtype)

cli.main(["compute"])
"""


@pytest.mark.every_jax
def test_a_later_run_traces_only_the_programs_whose_files_are_damaged(tmp_path):
    def traces():
        settings = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, "-c", COMMAND]
        done = subprocess.run(command, capture_output=True, text=True, env=settings, check=True)
        assert done.stdout.replace("traced", "").split() == ["2.0", "4.0", "float64"]
        return done.stdout.count("traced")

    assert traces() == 3
    sizes = {path: path.stat().st_size for path in tmp_path.iterdir()}
    os.truncate(damaged := min(sizes), sizes[damaged] // 2)
    assert traces() == 1
    assert damaged.stat().st_size == pytest.approx(sizes[damaged], rel=0.1)


@pytest.mark.parametrize(
    ("settings", "folder"),
    [
        ({"XDG_CACHE_HOME": "base"}, os.path.join("base", "jaxts")),
        ({"JAX_COMPILATION_CACHE_DIR": "mine"}, "mine"),
        ({"JAX_COMPILATION_CACHE_DIR": "gs://left-to-jax"}, None),
        ({"JAX_ENABLE_COMPILATION_CACHE": "False"}, None),
    ],
)
def test_the_users_settings_choose_the_folder(settings, folder, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(settings))
    keep_compilations()
    assert os.environ.get("JAXTS_CACHE_DIR") == folder


def test_the_programs_used_longest_ago_are_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": str(tmp_path)})
    monkeypatch.setattr("jaxts.cli.startup.MOST_CACHE_BYTES", 25)
    (folder := tmp_path / "jaxts").mkdir()
    for name, used in {"a-cache": 3, "b-cache": 1, "c-cache": 2, "notes": 0}.items():
        (folder / name).write_bytes(bytes(10))
        os.utime(folder / name, (used, 0))
    keep_compilations()
    assert {path.name for path in folder.iterdir()} == {"a-cache", "c-cache", "notes"}


@pytest.mark.skipif(not hasattr(sys, "set_lazy_imports"), reason="no lazy imports")
def test_a_command_loads_only_the_parts_of_scipy_that_it_uses(tmp_path):
    (tmp_path / "points.csv").write_text("id,a,b\nw,0,1\nx,0,2\ny,9,8\nz,9,9\n")
    line = ["cluster", "points.csv", "--method", "kmeans", "-k", "2", "--layout", "rows"]
    command = [sys.executable, "-X", "importtime", "-m", "jaxts", *line]
    settings = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(command, capture_output=True, text=True, env=settings, cwd=tmp_path)
    w, x, y, z = (row[-1] for row in done.stdout.split()[1:])
    assert w == x != y == z
    assert "sklearn.base" in done.stderr
    assert "scipy.stats" not in done.stderr
