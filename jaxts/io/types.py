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
    "Scaler": "jaxts.series.scaler:Scaler",
    "Bins": "jaxts.represent.profile:Bins",
    "Compression": "jaxts.represent.compression:Compression",
    "Encoder": "jaxts.represent.encoder:Encoder",
    "Extents": "jaxts.cluster.membership:Extents",
    "ProfileModel": "jaxts.cluster.landmarks:ProfileModel",
    "AlignedModel": "jaxts.cluster.sequential:AlignedModel",
    "Projection": "jaxts.represent.projection:Projection",
    "ProfileProjection": "jaxts.cluster.voters:ProfileProjection",
    "Voters": "jaxts.cluster.voters:Voters",
    "Ensemble": "jaxts.cluster.members:Ensemble",
    "Frame": "jaxts.series.coordinates:Frame",
    "Stream": "jaxts.tracking.steps:Stream",
    "Roster": "jaxts.tracking.roster:Roster",
    "Step": "jaxts.tracking.history:Step",
    "Changes": "jaxts.tracking.history:Changes",
    "Flows": "jaxts.tracking.history:Flows",
    "Event": "jaxts.tracking.lineage:Event",
    "Checkpoint": "jaxts.tracking.repair:Checkpoint",
    "Engine": "jaxts.tracking.edits:Engine",
    "Bounded": "jaxts.cluster.kmeans.bounded:Bounded",
    "Journal": "jaxts.cluster.kmeans.bounded:Journal",
    "Moments": "jaxts.cluster.kmeans.means:Moments",
    "Progress": "jaxts.cluster.kmeans.lloyd:Progress",
}

_PLACES = ESTIMATORS | RECORDS
_NAMES = {place: name for name, place in _PLACES.items()}


def stored_name(kind: type) -> str | None:
    """The name under which a file holds `kind`; None if it cannot."""
    return _NAMES.get(f"{kind.__module__}:{kind.__qualname__}")


def stored_type(name: str) -> Any:
    return resolve_name(_PLACES[name])
