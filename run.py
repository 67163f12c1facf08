"""Run the demo, the tests or the linters, each in a virtual environment that it sets up itself.

Usage: python3 run.py demo | test [PYTEST ARGUMENTS] | lint
"""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROJECT = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
OLDEST_JAX = re.findall(r'"jax>=([\d.]+)"', PROJECT)[0]
PIP_INSTALL = ["-m", "pip", "install", "--quiet", "--no-compile"]


def environment(name: str, requirement: str) -> str:
    """The interpreter of `.venv/<name>`, which is built if it is missing or out of date."""
    folder, python = ROOT / ".venv" / name, sys.executable
    interpreter = str(folder / ("Scripts" if os.name == "nt" else "bin") / "python")
    stamp, recipe = folder / "recipe.txt", "\n".join([str(ROOT), python, requirement, PROJECT])
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != recipe:
        print(f"Installing into {folder.relative_to(ROOT)} ...", file=sys.stderr, flush=True)
        subprocess.run([python, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([interpreter, *PIP_INSTALL, "--editable", requirement], cwd=ROOT, check=True)
        stamp.write_text(recipe, encoding="utf-8")
    return interpreter


def newest_environment() -> str:
    return environment("newest", ".[test,lint]")


def older_versions(newest: str) -> list[str]:
    """The oldest JAX allowed, and the last release of each minor version between the two."""
    (major, first), (_, last) = (map(int, each.split(".")[:2]) for each in (OLDEST_JAX, newest))
    between = [f"{major}.{minor}.*" for minor in range(first + 1, last)]
    return [] if newest == OLDEST_JAX else [OLDEST_JAX, *between]


def demo(arguments: list[str]) -> int:
    python = environment("demo", ".")
    return subprocess.call([python, "-m", "jaxts", "demo", *arguments])


def test(arguments: list[str]) -> int:
    """Run all tests on the newest JAX, then those marked `every_jax` on each older version."""
    python = newest_environment()
    ask = [python, "-c", "from importlib.metadata import version; print(version('jax'), end='')"]
    newest = subprocess.check_output(ask, encoding="utf-8")

    def on_older(version: str) -> subprocess.CompletedProcess:
        # Only JAX itself is installed again, in a folder that comes first on the path.
        folder = ROOT / ".venv" / "newest" / f"jax-{version.removesuffix('.*')}"
        if not folder.exists():
            packages = [f"jax=={version}", f"jaxlib=={version}"]
            install = [python, *PIP_INSTALL, "--no-deps", "--target", str(folder), *packages]
            subprocess.run(install, check=True)
        return pytest(python, folder, ["-m", "every_jax", *arguments], subprocess.PIPE)

    print(f"\nTesting on JAX {newest} ...", flush=True)
    workers = ["-n", "auto", "--maxprocesses", "4", "--dist", "worksteal"]
    statuses = {pytest(python, ROOT / ".venv" / "newest", [*workers, *arguments]).returncode}
    with ThreadPoolExecutor(4) as pool:
        runs = {version: pool.submit(on_older, version) for version in older_versions(newest)}
        for version, run in runs.items():
            print(f"\nTesting on JAX {version} ...", flush=True)
            print(run.result().stdout, end="", flush=True)
            # Status 5 says that the arguments left no test for this JAX.
            statuses |= {run.result().returncode} - {5}
    return int(statuses != {0})


def pytest(
    python: str, folder: Path, arguments: list[str], output: int | None = None
) -> subprocess.CompletedProcess:
    settings = {
        "PYTHONPATH": str(folder),
        # The workers, and later runs, share what Python and JAX have compiled.
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(ROOT / ".venv" / "newest" / "bytecode"),
        "JAX_COMPILATION_CACHE_DIR": str(folder / "compilations"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        # Every core has a worker, so threads that spin while they wait only slow the others.
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
    }
    command = [python, "-m", "pytest", "-q", "-o", f"cache_dir={folder / 'last-run'}", *arguments]
    return subprocess.run(command, cwd=ROOT, env=os.environ | settings, stdout=output, text=True)


def lint(arguments: list[str]) -> int:
    python = newest_environment()
    checks = [["ruff", "check", *arguments], ["ruff", "format", "--check"], ["mypy"]]
    failures = [subprocess.call([python, "-m", *check], cwd=ROOT) for check in checks]
    return int(any(failures))


if __name__ == "__main__":
    tasks = {"demo": demo, "test": test, "lint": lint}
    if sys.version_info < (3, 15):
        sys.exit("jaxts needs Python 3.15 or newer.")
    if len(sys.argv) < 2 or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    try:
        sys.exit(tasks[sys.argv[1]](sys.argv[2:]))
    except subprocess.CalledProcessError as error:
        sys.exit(f"Setting up failed; the cause is shown above. {error}")
