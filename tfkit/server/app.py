"""The routes."""

import importlib.resources
import json
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tfkit._version import __version__
from tfkit.api.run import Run
from tfkit.errors import DataError, InputError
from tfkit.server import bodies
from tfkit.server.batching import Batcher

_STATIC = importlib.resources.files(__package__) / "static"
# Even if a user's text got into the page as markup, it could neither run nor fetch anything.
_POLICY = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'unsafe-inline'; img-src data:"
}
_TEXT_MEGABYTES, _AUDIO_MEGABYTES = 1, 50
_REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"description": "The body or a parameter is malformed."},
    413: {"description": "The body is too large."},
    415: {"description": "The model does not take this type of content."},
    422: {"description": "An input cannot be used."},
    503: {"description": "The queue is full."},
}


def create_app(run: Run, max_megabytes: float | None, max_queue: int) -> FastAPI:
    is_speech = run._predictor().card["predictor"] == "speech"
    recipe, batcher, in_flight = run.recipe, Batcher(run), 0
    read = bodies.audio_in if is_speech else bodies.text_in
    megabytes = max_megabytes or (_AUDIO_MEGABYTES if is_speech else _TEXT_MEGABYTES)
    app: FastAPI = FastAPIOffline(title=f"tfkit {recipe}", version=__version__, redoc_url=None)

    @app.post("/predict", responses=_REFUSALS, openapi_extra=_described_body(is_speech))
    async def predict(request: Request) -> Response:
        """Return a result as its `to_dict()` gives it, or a list of those for a list of inputs.

        With the header `Accept: text/html`, results are drawn as they are in a notebook.
        """
        nonlocal in_flight
        if in_flight >= max_queue:
            message = f"{max_queue:,} requests are waiting already. Try again soon."
            raise HTTPException(503, message, {"Retry-After": "1"})
        in_flight += 1
        try:
            async with read(
                bodies.within_limits(request, int(megabytes * bodies.MEGABYTE))
            ) as body:
                results = await batcher.answer(body.job)
        except ClientDisconnect:
            raise HTTPException(400, "The body was cut short.") from None
        except DataError as error:
            raise HTTPException(422, str(error)) from None
        finally:
            in_flight -= 1
        if errors := [str(x) for x in results if isinstance(x, InputError)]:
            raise HTTPException(422, "\n".join(errors))
        if request.headers.get("accept") == "text/html":
            return HTMLResponse("".join(x._repr_html_() for x in results), headers=_POLICY)
        return _json([x.to_dict() for x in results] if body.is_list else results[0].to_dict())

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        """The model is loaded before the server answers, so any answer means that it is ready."""
        return {"status": "ok", "recipe": recipe, "name": run.path.name, "in_flight": in_flight}

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return HTMLResponse((_STATIC / "index.html").read_bytes(), headers=_POLICY)

    @app.get("/page.js", include_in_schema=False)
    async def script() -> Response:
        return Response((_STATIC / "page.js").read_bytes(), media_type="text/javascript")

    @app.exception_handler(HTTPException)
    async def refuse(_: Request, error: HTTPException) -> Response:
        remedy = ". POST inputs to /predict, and see /docs." * (error.status_code in (404, 405))
        return _json({"error": error.detail + remedy}, error.status_code, error.headers)

    return app


def _json(content: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(json.dumps(content), status, headers, "application/json")


def _described_body(is_speech: bool) -> dict[str, Any]:
    if not is_speech:
        one = {"anyOf": [{"type": "string"}, {"type": "object"}]}
        many = {"type": "array", "items": one, "maxItems": bodies.MOST_INPUTS}
        content = {
            "text/plain": {"schema": {"type": "string"}, "example": "Anna left Oslo."},
            "application/json": {"schema": {"anyOf": [one, many]}, "example": [{"text": "Hello"}]},
        }
        return {"requestBody": {"required": True, "content": content}}
    recording = {"type": "string", "format": "binary"}
    content = {
        "multipart/form-data": {"schema": {"type": "object", "properties": {"file": recording}}},
        "application/octet-stream": {"schema": recording},
    }
    channel = {"name": "channel", "in": "query", "schema": {"type": "integer", "minimum": 0}}
    return {"requestBody": {"required": True, "content": content}, "parameters": [channel]}
