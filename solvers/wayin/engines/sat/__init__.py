"""The `sat` engine: MINT's method, a search on the cost bound over one incremental solver for each formula."""

from wayin.engines.sat.engine import Sat

ENGINE = Sat()
