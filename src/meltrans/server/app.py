"""The application, and running it."""

import socket
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from meltrans import __version__
from meltrans.errors import MeltransError, TooLargeError
from meltrans.progress import say
from meltrans.runtime.parallel import usable_cores
from meltrans.runtime.recognizer import Recognizer
from meltrans.server.api import Api
from meltrans.server.guard import Guard, error_response
from meltrans.server.metrics import Metrics
from meltrans.server.settings import Settings
from meltrans.server.workers import Workers

STATIC = Path(__file__).parent / "static"
LARGEST_MESSAGE = 2**20  # bytes, on a WebSocket


def create_app(settings: Settings) -> FastAPI:
    # FastAPI's own documentation pages are off, as they load scripts from elsewhere.
    app = FastAPI(title="meltrans", version=__version__, docs_url=None, redoc_url=None)
    recognizer, metrics = Recognizer(settings.model, 1, settings.priors), Metrics()
    jobs = settings.max_requests + settings.max_streams
    workers = Workers(settings.threads or usable_cores(), jobs)
    app.include_router(Api(recognizer, workers, settings, metrics).router())
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_middleware(Guard, settings=settings, metrics=metrics)
    for kind in (MeltransError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _as_json)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(STATIC / "index.html")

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
    uvicorn.Server(config).run([listener])


async def _as_json(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(error.status_code, error.detail, dict(error.headers or {}))
    if isinstance(error, RequestValidationError):
        causes = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        return error_response(422, "; ".join(causes))
    if isinstance(error, ClientDisconnect):
        return error_response(499, "the client left")
    return error_response(413 if isinstance(error, TooLargeError) else 422, str(error))
