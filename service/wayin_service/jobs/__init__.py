"""Long work, run by workers from a DBOS queue. docs/jobs.md is the manual.

A job is planned, cut into chunks, and finished. Each of those is a *task*: one DBOS workflow, whose last act is one
transaction that stores its results, closes it and enqueues what follows. So no workflow waits for another, and a task
that runs twice counts once.
"""
