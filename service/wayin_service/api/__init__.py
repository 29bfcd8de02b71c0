"""The HTTP API. Routes translate, and decide nothing. docs/http.md is the manual."""
