"""Models from other libraries as documents, each proved against its source. docs/importing.md is the manual."""

from wayin.importers.imports import Imported, columns_read, import_estimator, import_file, outline
from wayin.importers.proof import Check

__all__ = ["Check", "Imported", "columns_read", "import_estimator", "import_file", "outline"]
