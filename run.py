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
    """Run the suite on the oldest supported JAX and, where a Python allows it, on the newest."""
    builders = {"oldest": lambda: environment("oldest", sys.executable, ".[test]", OLDEST_JAX)}
    if python_for_newest_jax():
        builders["newest"] = newest_environment
    workers = min((os.cpu_count() or 1) // len(builders), 4)

    def run(name: str) -> int:
        command = [builders[name](), "-m", "pytest", "-o", f"cache_dir=.venv/{name}/pytest"]
        command += ["-n", str(workers if workers > 1 else 0), *arguments]
        print(f"Testing on the {name} JAX; this takes some minutes ...", flush=True)
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        print(f"\nOn the {name} JAX:\n{result.stderr}{result.stdout}", flush=True)
        return result.returncode

    with ThreadPoolExecutor() as pool:
        return int(any(list(pool.map(run, builders))))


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
