"""Moving tasks in from other tools, and out as JSON Lines, Markdown or CSV."""

from taskdb.exchange.exporting import export_tasks, export_text
from taskdb.exchange.importing import Imported, Repair, import_tasks

__all__ = ["Imported", "Repair", "export_tasks", "export_text", "import_tasks"]
