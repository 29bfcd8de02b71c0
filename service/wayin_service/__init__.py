"""The Wayin application: HTTP API, jobs, storage, pages and commands."""
