"""Put the service together, and run it until it is told to stop."""

from __future__ import annotations

import ipaddress
import os
import signal
import socket
import threading
from contextlib import closing

import uvicorn
from fastapi import FastAPI

import wayin
from wayin.errors import WayinError
from wayin.example import mortgage_document
from wayin_service.api.app import create_app
from wayin_service.api.head import LimitedHead
from wayin_service.api.service import Service
from wayin_service.jobs.metrics import job_metrics
from wayin_service.jobs.supervisor import own_worker
from wayin_service.logs import configure_logs, log
from wayin_service.settings import Settings
from wayin_service.store import Store
from wayin_service.web import add_console

_EXIT_SECONDS = 1.0


def build_app(service: Service) -> FastAPI:
    """Return everything that the server serves. The test of access walks these routes."""
    app = create_app(service)
    add_console(app, lambda: service.gate.needs_keys)
    return app


def run_server(settings: Settings) -> None:
    configure_logs(settings.log_level)
    with _bind(settings) as listener, closing(Store(settings)) as store:
        host, port = listener.getsockname()[:2]
        is_loopback = ipaddress.ip_address(host).is_loopback
        service = Service(settings, store, is_loopback=is_loopback)
        if not is_loopback and not service.gate.active:
            raise WayinError(
                f"Other machines can reach {host}, so Wayin needs a key first. "
                "Run `wayin keys create NAME --scope admin` on the same database, or leave out --host."
            )
        example = wayin.load(mortgage_document())
        if not store.models.versions(example.name, limit=1):  # a plain read, so that a full disk cannot stop a start
            store.models.add(example, only_if_unnamed=True)

        config = uvicorn.Config(
            build_app(service),
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            http=LimitedHead,
            ws="none",
            timeout_keep_alive=75,  # longer than a load balancer's, so that it is the one to close
            timeout_graceful_shutdown=settings.shutdown_seconds,
        )
        server = uvicorn.Server(config)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, server.handle_exit)  # Uvicorn raises the signal again once it has stopped
        listener.listen(config.backlog)
        url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        log("listening", url=url, docs=f"{url}/docs", keys=service.gate.needs_keys)
        with own_worker(settings), job_metrics(store):
            server.run([listener])
        log("stopped")
    # Python would wait for a thread that cannot be interrupted, such as one that is compiling for a dropped request.
    last_resort = threading.Timer(_EXIT_SECONDS, os._exit, [0])
    last_resort.daemon = True
    last_resort.start()


def _bind(settings: Settings) -> socket.socket:
    """Take the address without listening yet, so that a refusal to start exposes nothing."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(settings.host, settings.port, 0, socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        place = f"{settings.host}:{settings.port}"
        raise WayinError(f"Wayin cannot listen on {place} ({error}); choose another --host or --port.") from None
    return listener
