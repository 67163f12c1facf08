"""Run the demo, the tests or the linters, each in a virtual environment that it sets up itself.

Usage: python3 run.py demo | test [PYTEST ARGUMENTS] | lint
"""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROJECT = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
OLDEST_JAX = "jax==" + re.findall(r'"jax>=([\d.]+)"', PROJECT)[0]


def environment(name: str, python: str, *requirements: str) -> str:
    """The interpreter of `.venv/<name>`, which is built if it is missing or out of date."""
    folder = ROOT / ".venv" / name
    interpreter = str(folder / ("Scripts" if os.name == "nt" else "bin") / "python")
    stamp, recipe = folder / "recipe.txt", "\n".join([str(ROOT), python, *requirements, PROJECT])
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != recipe:
        print(f"Installing into {folder.relative_to(ROOT)} ...", file=sys.stderr, flush=True)
        subprocess.run([python, "-m", "venv", "--clear", folder], check=True)
        install = [interpreter, "-m", "pip", "install", "--quiet", "--no-compile", "--editable"]
        subprocess.run([*install, *requirements], cwd=ROOT, check=True)
        stamp.write_text(recipe, encoding="utf-8")
    return interpreter


def python_for_newest_jax() -> str | None:
    """Python 3.12 or later: this one, or else one on the PATH or in pyenv."""
    if sys.version_info >= (3, 12):
        return sys.executable
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for minor in range(15, 11, -1):
        name = f"python3.{minor}"
        for found in [shutil.which(name), *pyenv.glob(f"versions/*/bin/{name}")]:
            probe = [str(found), "-c", "import ensurepip"]
            if found and subprocess.run(probe, capture_output=True).returncode == 0:
                return str(found)
    return None


def newest_environment() -> str:
    return environment("newest", python_for_newest_jax() or sys.executable, ".[test,lint]")


def demo(arguments: list[str]) -> int:
    python = environment("demo", sys.executable, ".")
    return subprocess.call([python, "-m", "jaxts", "demo", *arguments])


def test(arguments: list[str]) -> int:
    """Run the suite on the newest JAX that a Python here allows, and its core on the oldest."""
    with ThreadPoolExecutor() as pool:
        oldest = pool.submit(environment, "oldest", sys.executable, ".[test]", OLDEST_JAX)
        runs = [("oldest", oldest, [])]
        if python_for_newest_jax():
            newest = pool.submit(newest_environment)
            runs = [("newest", newest, []), ("oldest", oldest, ["-m", "not one_jax"])]
        failures = [
            pytest(name, python.result(), [*only, *arguments]) for name, python, only in runs
        ]
    # Status 5 says that the arguments left no test for this JAX.
    return int(0 not in failures or not set(failures) <= {0, 5})


def pytest(name: str, python: str, arguments: list[str]) -> int:
    print(f"\nTesting on the {name} JAX ...", flush=True)
    # The workers, and later runs, share what has been compiled.
    cache = {
        "JAX_COMPILATION_CACHE_DIR": str(ROOT / ".venv" / name / "compilations"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    command = [python, "-m", "pytest", "-q", "-o", f"cache_dir=.venv/{name}/pytest"]
    command += ["-n", "auto", "--maxprocesses", "4", "--dist", "loadfile", *arguments]
    return subprocess.call(command, cwd=ROOT, env=os.environ | cache)


def lint(arguments: list[str]) -> int:
    python = newest_environment()
    checks = [["ruff", "check", *arguments], ["ruff", "format", "--check"], ["mypy"]]
    failures = [subprocess.call([python, "-m", *check], cwd=ROOT) for check in checks]
    return int(any(failures))


if __name__ == "__main__":
    tasks = {"demo": demo, "test": test, "lint": lint}
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("jaxts needs Python 3.11 or newer.")
    if len(sys.argv) < 2 or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    try:
        sys.exit(tasks[sys.argv[1]](sys.argv[2:]))
    except subprocess.CalledProcessError as error:
        sys.exit(f"Setting up failed; the cause is shown above. {error}")
