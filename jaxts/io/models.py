"""The model file: a zip archive of one JSON description and plain `.npy` arrays. No pickle."""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

import jaxts
from jaxts.estimators.state import Estimator
from jaxts.io.atomic import replacing
from jaxts.io.encoding import decode, encode
from jaxts.io.upgrade import from_format_1

FORMAT = 2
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
    if _estimator_named(type(model).__name__) is not type(model):
        raise TypeError(
            f"jaxts.save(model, path) takes one of jaxts' own estimators; got "
            f"{type(model).__name__}. Save the steps of a Pipeline one by one."
        )
    parameters, arrays = model.get_params(), dict[str, np.ndarray]()
    if "devices" in parameters:  # They belong to the machine, not to the model.
        parameters["devices"] = None
    description = {
        "format": FORMAT,
        "jaxts": jaxts.__version__,
        "estimator": type(model).__name__,
        "state": {name: encode(name, value, arrays) for name, value in model._state().items()},
        "parameters": {name: encode(name, value, arrays) for name, value in parameters.items()},
        "output": getattr(model, "_sklearn_output_config", {}),
    }
    with replacing(Path(path).expanduser()) as file, zipfile.ZipFile(file, "w") as archive:
        # Without a date, the same model gives the same bytes.
        archive.writestr(zipfile.ZipInfo(DESCRIPTION), json.dumps(description))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: str | os.PathLike) -> Any:
    """The estimator in a file that `save` wrote, on whatever device. No code in it is run."""
    with Path(path).expanduser().open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                description = _description(archive)
                if description["format"] <= FORMAT:
                    content = _content(description, archive)
                    return _estimator(from_format_1(content) if content["format"] == 1 else content)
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


def _content(description: dict[str, Any], archive: zipfile.ZipFile) -> dict[str, Any]:
    unread = set(archive.namelist())

    def array(key: str) -> np.ndarray:
        unread.remove(name := f"{key}.npy")  # Once each, so memory stays near the file's size.
        with archive.open(name) as member:
            values = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # Reaching the end is also what checks the checksum.
                raise ValueError(f"{name} is longer than its array")
        return values

    return decode(description, array)


def _estimator(content: dict[str, Any]) -> Estimator:
    if (kind := _estimator_named(content["estimator"])) is None or not content["parameters"]:
        raise ValueError(f"it holds no {content['estimator']!r} that this jaxts knows")
    model = kind(**content["parameters"])
    model._restore(content["state"])
    return model.set_output(**content["output"]) if content["output"] else model


def _estimator_named(name: str) -> type[Estimator] | None:
    """The only types that a file can name: the estimators that the package exports."""
    kind = getattr(jaxts, name, None)
    return kind if isinstance(kind, type) and issubclass(kind, Estimator) else None
