"""The `cpsat` engine: the integer program, minimised by OR-Tools' CP-SAT."""

from wayin.engines.cpsat.engine import CpSat

ENGINE = CpSat()
