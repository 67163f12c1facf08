"""The only types that a model file can name.

The names on the left are part of the file format. When a class moves or is renamed, change only
the right. When a record gains a field, give the field a default, so that older files still load.
"""

from pkgutil import resolve_name
from typing import Any

ESTIMATORS = {
    "SDCTS": "jaxts.estimators.sdcts:SDCTS",
    "NPEC": "jaxts.estimators.npec:NPEC",
    "NPE": "jaxts.estimators.npe:NPE",
    "ShapeProfile": "jaxts.estimators.profile:ShapeProfile",
    "KMeans": "jaxts.estimators.kmeans:KMeans",
    "DKCA": "jaxts.estimators.dkca:DKCA",
}

RECORDS = {
    "Scaler": "jaxts.fitting.landmarks:Scaler",
    "Bins": "jaxts.core.profile:Bins",
    "Compression": "jaxts.core.compression:Compression",
    "Encoder": "jaxts.fitting.profile:Encoder",
    "Extents": "jaxts.fitting.membership:Extents",
    "ProfileModel": "jaxts.fitting.profile_clusters:ProfileModel",
    "AlignedModel": "jaxts.fitting.sequential:AlignedModel",
    "Projection": "jaxts.fitting.embedding:Projection",
    "ProfileProjection": "jaxts.fitting.voting:ProfileProjection",
    "Ensemble": "jaxts.fitting.ensemble:Ensemble",
    "Frame": "jaxts.fitting.frame:Frame",
    "Stream": "jaxts.fitting.tracking:Stream",
    "Roster": "jaxts.fitting.roster:Roster",
    "Step": "jaxts.fitting.history:Step",
    "Changes": "jaxts.fitting.history:Changes",
    "Flows": "jaxts.fitting.history:Flows",
    "Event": "jaxts.fitting.lineage:Event",
    "Checkpoint": "jaxts.fitting.repair:Checkpoint",
    "Engine": "jaxts.core.edits:Engine",
    "Bounded": "jaxts.core.bounded:Bounded",
    "Journal": "jaxts.core.bounded:Journal",
    "Moments": "jaxts.core.means:Moments",
    "Progress": "jaxts.core.lloyd:Progress",
}

_PLACES = ESTIMATORS | RECORDS
_NAMES = {place: name for name, place in _PLACES.items()}


def stored_name(kind: type) -> str | None:
    """The name under which a file holds `kind`; None if it cannot."""
    return _NAMES.get(f"{kind.__module__}:{kind.__qualname__}")


def stored_type(name: str) -> Any:
    return resolve_name(_PLACES[name])
