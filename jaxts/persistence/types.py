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
    "Scaler": "jaxts.fitting.profile.scaler:Scaler",
    "Bins": "jaxts.core.profile:Bins",
    "Compression": "jaxts.core.compression:Compression",
    "Encoder": "jaxts.fitting.profile.encoder:Encoder",
    "Extents": "jaxts.fitting.profile.membership:Extents",
    "ProfileModel": "jaxts.fitting.profile.clusters:ProfileModel",
    "AlignedModel": "jaxts.fitting.aligned.sequential:AlignedModel",
    "Projection": "jaxts.fitting.npec.embedding:Projection",
    "ProfileProjection": "jaxts.fitting.npec.voters:ProfileProjection",
    "Voters": "jaxts.fitting.npec.voters:Voters",
    "Ensemble": "jaxts.fitting.npec.ensemble:Ensemble",
    "Frame": "jaxts.fitting.frame:Frame",
    "Stream": "jaxts.fitting.dkca.tracking:Stream",
    "Roster": "jaxts.fitting.dkca.roster:Roster",
    "Step": "jaxts.fitting.dkca.history:Step",
    "Changes": "jaxts.fitting.dkca.history:Changes",
    "Flows": "jaxts.fitting.dkca.history:Flows",
    "Event": "jaxts.fitting.dkca.lineage:Event",
    "Checkpoint": "jaxts.fitting.dkca.repair:Checkpoint",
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
