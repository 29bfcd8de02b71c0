"""Prometheus metrics. Labels come from fixed sets, never from a request."""

from prometheus_client import Counter, Gauge, Histogram

REQUEST_SECONDS = Histogram(
    "wayin_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 300),
)
RECOMMENDATIONS = Counter("wayin_recommendations", "Applicants answered, by status.", ["status"])
SOLVES = Gauge("wayin_solves_running", "Calls that hold a solving thread.")
CACHED_MODELS = Gauge("wayin_cached_models", "Models held in memory.")
DATABASE_UP = Gauge("wayin_database_up", "Whether the last look at the database succeeded.")
