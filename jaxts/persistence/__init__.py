"""`jaxts.save` and `jaxts.load`."""

from jaxts.persistence.archive import load, save

__all__ = ["load", "save"]
