"""What can go wrong in the service, beside bad input."""

from wayin.errors import WayinError


class NotFound(WayinError):
    """Nothing is stored under that name or id."""


class Unavailable(WayinError):
    """The service cannot do this now. The same request may succeed later."""

    code = "unavailable"


class Overloaded(Unavailable):
    code = "overloaded"


class StorageFull(Unavailable):
    code = "storage_full"

    def __init__(self) -> None:
        super().__init__("The disk is full, so nothing was stored; free some space and try again.")
