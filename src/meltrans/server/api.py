"""The routes under /v1."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, UploadFile, WebSocket, WebSocketDisconnect
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from pydantic import BaseModel, ConfigDict, Field

from meltrans import __version__
from meltrans.audio import SAMPLE_RATE, Recording
from meltrans.errors import MeltransError, TooLargeError
from meltrans.formats import render
from meltrans.formats.picture import colours
from meltrans.runtime.recognizer import Recognizer
from meltrans.runtime.results import Prediction, Segment
from meltrans.server.metrics import Metrics
from meltrans.server.settings import Settings
from meltrans.server.workers import Workers

PROTOCOL = "meltrans"
MOST_SEGMENTS = 100_000


class Problem(BaseModel):
    error: str


class ModelDescription(BaseModel):
    version: str
    labels: list[str]
    colours: dict[str, str]
    thresholds: dict[str, float]
    architecture: dict[str, Any]
    limits: dict[str, float]


class ExportRequest(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    format: Literal["json", "csv", "textgrid", "audacity", "vtt", "manifest"]
    duration: float = Field(0, ge=0, le=1e9)
    segments: list[Segment] = Field(max_length=MOST_SEGMENTS)


@dataclass(frozen=True)
class Api:
    recognizer: Recognizer
    workers: Workers
    settings: Settings
    metrics: Metrics

    def router(self) -> APIRouter:
        statuses = (400, 401, 403, 408, 413, 422, 503)
        router = APIRouter(prefix="/v1", responses={s: {"model": Problem} for s in statuses})
        router.get("/model")(self.model)
        router.post("/predict", response_model=Prediction)(self.predict)
        router.post("/timeline", response_model=list[Segment])(self.timeline)
        text: dict[int | str, dict[str, Any]] = {200: {"content": {"text/plain": {}}}}
        router.post("/export", responses=text)(self.export)
        router.websocket("/stream")(self.stream)
        return router

    async def model(self) -> ModelDescription:
        """The model's labels, and this server's limits."""
        info = self.recognizer.info
        return ModelDescription(
            version=__version__,
            labels=info.labels,
            colours=colours(info.labels),
            thresholds=info.thresholds,
            architecture=info.architecture,
            limits={k: v for k, v in vars(self.settings).items() if k.startswith("max_")},
        )

    async def predict(self, request: Request, file: UploadFile, explain: bool = False) -> Response:
        """One emotion for a whole recording."""
        return await self._answer(
            request, file, lambda audio: self.recognizer.predict(audio, explain=explain).to_dict()
        )

    async def timeline(
        self, request: Request, file: UploadFile, channels: Literal["mix", "split"] = "mix"
    ) -> Response:
        """A recording's segments, in order of their start."""
        timeline = partial(self.recognizer.timeline, channels=channels)
        return await self._answer(
            request, file, lambda audio: [s.to_dict() for s in timeline(audio)]
        )

    def export(self, body: ExportRequest) -> Response:
        """Segments as the text of a file."""
        if not all(0 <= segment.start <= segment.end <= 1e9 for segment in body.segments):
            raise MeltransError("each segment must have 0 <= start <= end")
        text = render(body.segments, body.format, body.duration)
        return PlainTextResponse(text.encode(errors="backslashreplace"))

    async def stream(
        self, socket: WebSocket, sample_rate: Annotated[str, Query()] = str(SAMPLE_RATE)
    ) -> None:
        """Binary messages of 16-bit mono PCM in, and the text "end"; segments out."""
        await socket.accept(PROTOCOL if PROTOCOL in socket.scope["subprotocols"] else None)
        with suppress(WebSocketDisconnect):
            try:
                if not sample_rate.isdecimal() or len(sample_rate) > 9:
                    raise MeltransError("sample_rate must be a whole number of hertz")
                await self._follow(socket, int(sample_rate))
                await socket.close()
            except MeltransError as error:
                await socket.send_json({"error": str(error)})
                await socket.close(1009 if isinstance(error, TooLargeError) else 1008)

    async def _follow(self, socket: WebSocket, rate: int) -> None:
        stream, settings, seconds = self.recognizer.stream(rate), self.settings, 0.0
        while True:
            try:
                async with asyncio.timeout(settings.idle_seconds):
                    message = await socket.receive()
            except TimeoutError:
                idle = MeltransError(f"no audio came for {settings.idle_seconds:g} s")
                await self._send(socket, stream.close)
                raise idle from None
            if message["type"] == "websocket.disconnect":
                raise WebSocketDisconnect
            if (chunk := message.get("bytes")) is None:
                await self._send(socket, stream.close)
                if message["text"].strip() != "end":
                    raise MeltransError('send audio in binary messages, and then the text "end"')
                return
            seconds += len(chunk) / 2 / rate
            self.metrics.audio.inc(len(chunk) / 2 / rate)
            if seconds > settings.max_hours * 3600:
                await self._send(socket, stream.close)
                raise TooLargeError(f"longer than the limit of {settings.max_hours:g} hours")
            await self._send(socket, partial(stream.feed, chunk))

    async def _send(self, socket: WebSocket, job: Callable[[], list[Segment]]) -> None:
        for segment in await self.workers.run(job):
            await socket.send_json(segment.to_dict())

    async def _answer(
        self, request: Request, file: UploadFile, job: Callable[[Recording], Any]
    ) -> Response:
        name, hours = file.filename or "upload", self.settings.max_hours
        recording = Recording(file.file, name=name, max_hours=hours)
        try:
            return await self.workers.run(lambda: JSONResponse(job(recording)), request)
        finally:
            self.metrics.audio.inc(recording.duration)
