"""The file in which a sweep keeps its finished rows, so that it can resume."""

import time
from pathlib import Path
from typing import Any

import pandas as pd

from jaxts.io.atomic import replacing
from jaxts.series.tables.formulas import escape

SCORES = {
    "n_clusters_found": int,
    "silhouette": float,
    "agreement": float,
    "stability": float,
    "inertia": float,
    "ari": float,
    "seconds": float,
}
# The file is replaced whole, so that a killed sweep leaves no torn line. This bounds the cost.
SECONDS_BETWEEN_SAVES = 1.0


class Ledger:
    """Rows by the hash of their settings. Rows of an earlier grid on the same data are kept."""

    def __init__(self, path: Path | None, data_hash: str) -> None:
        self._path, self._data_hash = path, data_hash
        self._rows: dict[str, dict[str, Any]] = {}
        self._saved_at, self._unsaved = -SECONDS_BETWEEN_SAVES, False
        if path is None:
            return
        if not path.resolve().parent.is_dir() or path.is_dir():
            raise ValueError(f"out={str(path)!r} must name a file in a folder that exists.")
        if path.is_file() and path.stat().st_size:
            self._rows = _read(path, data_hash)

    def __contains__(self, key: str) -> bool:
        return key in self._rows

    def scores(self, keys: list[str]) -> pd.DataFrame:
        return pd.DataFrame([self._rows[key] for key in keys], keys).filter(list(SCORES))

    def record(self, key: str, setting: dict[str, Any], scores: dict[str, float]) -> None:
        cells = {name: escape(str(value)) for name, value in setting.items()}
        hashes = {"settings_hash": key, "data_hash": self._data_hash}
        self._rows[key] = self._rows.get(key, {}) | cells | scores | hashes
        self._unsaved = True
        if time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        if self._path is not None and self._unsaved:
            with replacing(self._path) as file:
                table = pd.DataFrame(self._rows.values())
                last = table.filter([*SCORES, "settings_hash", "data_hash"])
                table = table.drop(columns=last.columns).join(last)
                table.to_csv(file, index=False, lineterminator="\n")
        self._saved_at, self._unsaved = time.monotonic(), False


def _read(path: Path, data_hash: str) -> dict[str, dict[str, Any]]:
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        hashes, rows = set(table["data_hash"]), {}
        for row in table.to_dict("records"):
            scores = {
                name: kind(row[name] or "nan") for name, kind in SCORES.items() if name in row
            }
            rows[row["settings_hash"]] = row | scores
    except (ValueError, KeyError):
        raise ValueError(
            f"{path} exists, and is not a table that a sweep wrote. Choose another file."
        ) from None
    if hashes - {data_hash}:
        raise ValueError(
            f"{path} holds a sweep of other data, or of other labels. Choose another file, or "
            "delete this one to start afresh."
        )
    return rows
