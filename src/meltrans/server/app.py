"""The application, and running it."""

import gc
import socket

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from meltrans import __version__
from meltrans.errors import MeltransError, TooLargeError
from meltrans.progress import say
from meltrans.server import page
from meltrans.server.api import Api
from meltrans.server.guard import Guard, error_response
from meltrans.server.protocol import BoundedHttp
from meltrans.server.queries import describe
from meltrans.server.service import Service
from meltrans.server.settings import Settings

LARGEST_MESSAGE = 2**20  # bytes, on a WebSocket


def create_app(settings: Settings) -> FastAPI:
    # FastAPI's own documentation pages are off, as they load scripts from elsewhere.
    app = FastAPI(title="meltrans", version=__version__, docs_url=None, redoc_url=None)
    service = Service(settings)
    metrics = service.metrics
    app.include_router(Api(service).router())
    app.include_router(page.router)
    app.add_middleware(Guard, settings=settings, metrics=metrics)
    for kind in (MeltransError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _as_json)

    @app.head("/healthz", include_in_schema=False)
    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/metrics", include_in_schema=False)
    async def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return app


def serve(settings: Settings) -> None:
    """Run until SIGINT or SIGTERM, and then let running requests finish."""
    config = uvicorn.Config(
        create_app(settings),
        http=BoundedHttp,
        log_level="warning",
        access_log=False,
        server_header=False,
        ws_max_size=LARGEST_MESSAGE,
        ws_per_message_deflate=False,
    )
    host, port = settings.host, settings.port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=config.backlog)
    except OSError as error:
        raise MeltransError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    say(f"Serving on http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
    gc.freeze()  # or each full collection holds up the event loop to look through every module
    uvicorn.Server(config).run([listener])


async def _as_json(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(error.status_code, error.detail, dict(error.headers or {}))
    if isinstance(error, RequestValidationError):
        return error_response(422, describe(error.errors()))
    if isinstance(error, ClientDisconnect):
        return error_response(499, "the client left")
    return error_response(413 if isinstance(error, TooLargeError) else 422, str(error))
