"""What makes a command start quickly. It all happens before JAX and scikit-learn are imported."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from pathlib import Path

MOST_CACHE_BYTES = 2**28


def hasten() -> None:
    keep_compilations()
    # Searching the libraries' objects for cycles, as they load and at exit, would take a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if hasattr(sys, "set_lazy_imports"):  # The Python of a GPU image may lack it.
        sys.set_lazy_imports_filter(_may_wait)
        sys.set_lazy_imports("all")


def _may_wait(importer: str | None, imported: str, names: object = None) -> bool:
    """A command never uses most of SciPy and scikit-learn, which are slow to import."""
    libraries = {"scipy", "sklearn"}
    own, other = (str(name).partition(".")[0] for name in (importer, imported))
    return other in libraries and own in {"jaxts", "sklearn"}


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
