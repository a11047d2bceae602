"""Bringing in what people already have. Each format has a module, whose `read` turns a file into items."""

from muninn.importers.formats import FORMATS
from muninn.importers.items import Refused, Skipped
from muninn.importers.report import Report
from muninn.importers.running import import_path

__all__ = ["FORMATS", "Refused", "Report", "Skipped", "import_path"]
