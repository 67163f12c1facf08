"""Keep compiled programs in a folder, for later runs of the command.

JAX's own cache finds a program by its lowered text, so every process traces every kernel again,
which takes longer than a small fit. This one finds it by the call and the state of the source.
"""

import os
import pickle
import platform
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import jax
import joblib
import numpy as np
from jax.experimental.serialize_executable import deserialize_and_load, serialize

Built = tuple[Any, bool]
"""A lowered or compiled program, and whether it must run alone."""


def cached(folder: Path, call: tuple, lower: Callable[[], Built]) -> Built:
    """The compiled program for that `call`. A file that cannot be loaded is written again."""
    key = joblib.hash([call, repr(sorted(jax.config.values.items())), _circumstances()])
    path = folder / f"{key}-cache"
    with suppress(Exception):
        # The checksum of the compression finds any damage before the code runs.
        (code, inputs, outputs), alone = pickle.loads(zlib.decompress(path.read_bytes()))
        _load_lapack()
        devices = jax.local_devices()[:1]
        return deserialize_and_load(code, inputs, outputs, execution_devices=devices), alone
    lowered, alone = lower()
    compiled = lowered.compile()
    with suppress(OSError, RuntimeError):
        content = zlib.compress(pickle.dumps((serialize(compiled), alone)), 1)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=folder, suffix="-cache", delete=False) as draft:
            draft.write(content)
        os.replace(draft.name, path)
    return compiled, alone


@cache
def _circumstances() -> str:
    """All else that a program follows from: the source, the libraries and the machine."""
    sources = {path: path.stat() for path in sorted(Path(__file__).parents[1].rglob("*.py"))}
    device = jax.local_devices()[0]
    return repr(
        [
            [(str(path), stat.st_size, stat.st_mtime_ns) for path, stat in sources.items()],
            [version(name) for name in ("jax", "jaxlib", "numpy", "optax")],
            [platform.node(), device.device_kind, device.client.platform_version],
            np.show_config("dicts").get("SIMD Extensions"),
            os.environ.get("XLA_FLAGS"),
        ]
    )


@cache
def _load_lapack() -> None:
    """JAX finds LAPACK's routines when it first lowers one, and a loaded program skips that."""
    jax.jit(jax.lax.linalg.qr).lower(np.ones((1, 1), np.float32))
