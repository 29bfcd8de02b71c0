"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DataDir = Annotated[
    Path | None,
    typer.Option(help="The folder of the SQLite database; unused with WAYIN_DATABASE_URL.  [default: wayin-data]"),
]
