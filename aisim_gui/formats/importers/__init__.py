"""Importers of other tools' topology files. A format is one module here, and one entry in `registry.IMPORTERS`."""

from aisim_gui.formats.importers.assumptions import Assumption
from aisim_gui.formats.importers.registry import Imported, import_topology

__all__ = ["Assumption", "Imported", "import_topology"]
