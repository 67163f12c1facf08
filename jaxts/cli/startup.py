"""What makes a command start quickly. It all happens before JAX and scikit-learn are imported."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

MOST_CACHE_BYTES = 2**28


def hasten() -> None:
    keep_compilations()
    # Searching the libraries' objects for cycles, as they load and at exit, would take a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # scikit-learn imports it, at a third of a command's time, though most commands never use it.
    sys.modules.setdefault("scipy.stats", DeferredModule("scipy.stats"))


class DeferredModule(ModuleType):
    """Loads on first use. With `importlib.util.LazyLoader`, an `import` counts as a use."""

    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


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
