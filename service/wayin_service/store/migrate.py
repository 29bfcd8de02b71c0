"""Bring a database to this release's format, which is the newest revision in migrations/versions."""

from __future__ import annotations

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import exc

from wayin.errors import WayinError
from wayin_service.errors import Unavailable
from wayin_service.store.database import Database


def migrate(database: Database) -> None:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    revisions = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    place = database.place
    try:
        with database.read() as connection:
            found = MigrationContext.configure(connection).get_current_revision()
        if found is not None and found not in revisions:
            raise WayinError(f"{place} has format {found}, from a later release; upgrade Wayin to open it.")
        if found != revisions[0]:
            with database.write(exclusive=True) as config.attributes["connection"]:
                command.upgrade(config, "head")
    except (Unavailable, exc.DatabaseError) as error:
        cause = getattr(error.__cause__, "orig", error.__cause__)
        raise Unavailable(f"{place} cannot be opened: {str(cause).splitlines()[0]}") from None
