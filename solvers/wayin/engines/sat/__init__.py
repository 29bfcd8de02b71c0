"""The `sat` engine: MINT's method, with one formula and a search on the cost bound over one incremental solver."""

from wayin.engines.sat.engine import Sat

ENGINE = Sat()
