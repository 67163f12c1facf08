"""The model file: a zip archive of one JSON description and plain `.npy` arrays. No pickle."""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from jaxts import __version__
from jaxts.io.atomic import replacing
from jaxts.io.encoding import decode, encode
from jaxts.io.types import ESTIMATORS, stored_name

FORMAT = 1
DESCRIPTION = "jaxts.json"

# What a file that is cut short, altered or of another kind can cause while it is read.
_DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


def save(model: Any, path: str | os.PathLike) -> None:
    """Write a jaxts estimator, fitted or not, to `path`. If that fails, an old file stays whole."""
    if stored_name(type(model)) not in ESTIMATORS:
        raise TypeError(
            f"jaxts.save(model, path) takes one of {', '.join(ESTIMATORS)}; got "
            f"{type(model).__name__}. Save the steps of a Pipeline one by one."
        )
    arrays: list[np.ndarray] = []
    description = {"format": FORMAT, "jaxts": __version__, "model": encode(model, arrays)}
    with replacing(Path(path).expanduser()) as file, zipfile.ZipFile(file, "w") as archive:
        # Without a date, the same model gives the same bytes.
        archive.writestr(zipfile.ZipInfo(DESCRIPTION), json.dumps(description))
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: str | os.PathLike) -> Any:
    """The estimator in a file that `save` wrote, on whatever device. No code in it is run."""
    with Path(path).expanduser().open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                description = _description(archive)
                if description["format"] == FORMAT:
                    return _estimator(description["model"], archive)
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is not a jaxts model file, or it is damaged or cut short "
                f"({type(error).__name__}: {error}). Save the model again with jaxts.save."
            ) from None
    raise ValueError(
        f"{path} is a model file of format {description['format']}, from a newer jaxts "
        f"({description.get('jaxts')}). This one reads format {FORMAT}: upgrade jaxts."
    )


def _description(archive: zipfile.ZipFile) -> dict[str, Any]:
    # A compressed member could unpack to any size.
    if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
        raise ValueError("it is a compressed archive")
    description = json.loads(archive.read(DESCRIPTION))
    if description["format"] < 1:
        raise ValueError("it has no valid format number")
    return description


def _estimator(node: dict[str, Any], archive: zipfile.ZipFile) -> Any:
    unread = set(archive.namelist())

    def array(number: int) -> np.ndarray:
        unread.remove(name := f"{number}.npy")  # Once each, so memory stays near the file's size.
        with archive.open(name) as member:
            values = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # Reaching the end is also what checks the checksum.
                raise ValueError(f"{name} is longer than its array")
        return values

    if node.get("estimator") not in ESTIMATORS:
        raise ValueError(f"it holds {node.get('estimator')!r}, which this jaxts does not know")
    return decode(node, array)
