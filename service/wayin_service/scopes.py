"""What a key may do. Each scope includes the ones before it."""

from typing import Literal, get_args

Scope = Literal["app", "auditor", "admin"]
SCOPES: tuple[Scope, ...] = get_args(Scope)


def allows(held: Scope, needed: Scope) -> bool:
    return SCOPES.index(held) >= SCOPES.index(needed)
