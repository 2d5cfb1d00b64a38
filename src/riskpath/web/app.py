"""The server. It reads no file of the user's, writes none, and answers only to its own page."""

import asyncio
import json
import socket
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import tomli_w
import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from riskpath import retire
from riskpath.errors import InputError, warn
from riskpath.files.disk import MEGABYTE, InMemory
from riskpath.files.export import to_json, workbook_bytes
from riskpath.files.specification import read_toml, within
from riskpath.life import read_mortality
from riskpath.market import read_history
from riskpath.report.page import CAUTION, render_page
from riskpath.report.retirement import plan_page
from riskpath.retire.model.layout import household_of
from riskpath.retire.sheets import further_sheets
from riskpath.web.answers import Planner, check_event, coin_tosses
from riskpath.web.jobs import Busy, Jobs, error_event

MAX_UPLOAD, MAX_PLAN = 5 * MEGABYTE, MEGABYTE
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]
_MEDIA_TYPES = {".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8"}


class PageFiles(StaticFiles):
    """Some systems' own tables call a script plain text, and a browser then refuses to run it."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        if media_type := _MEDIA_TYPES.get(Path(path).suffix):
            response.headers["content-type"] = media_type
        return response


class OwnPageOnly:
    """Another site's page can send requests here, under its own origin or by pointing its name at this machine."""

    def __init__(self, app: ASGIApp, hosts: tuple[str, ...]) -> None:
        self._app, self._hosts = app, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Any) -> None:
            await send(message | {"headers": [*message["headers"], *_HEADERS]} if "headers" in message else message)

        if scope["type"] == "http" and not self._is_own(Request(scope).headers):
            await Response("This planner answers only to its own page.", 403)(scope, receive, send)
        else:
            await self._app(scope, receive, with_headers)

    def _is_own(self, headers: Mapping[str, str]) -> bool:
        own = f"http://{headers.get('host', '')}"
        try:
            return "@" not in own and urlsplit(own).hostname in self._hosts and headers.get("origin", own) == own
        except ValueError:
            return False


def create_app(host: str = "127.0.0.1") -> FastAPI:
    app, planner, jobs = FastAPI(openapi_url=None), Planner(), Jobs()
    app.add_middleware(OwnPageOnly, hosts=(*_LOOPBACK, host.lower()))
    app.mount("/static", PageFiles(directory=Path(__file__).with_name("static")))
    page = Environment(loader=PackageLoader("riskpath.web", "."), autoescape=True).get_template("planner.html")

    @app.exception_handler(InputError)
    def refuse(request: Request, error: InputError) -> Response:
        return JSONResponse(error_event(error), 503 if isinstance(error, Busy) else 422)

    @app.exception_handler(ClientDisconnect)
    def drop(request: Request, error: ClientDisconnect) -> Response:
        """The sender left part-way through a request, as the page does whenever a newer question replaces one."""
        return Response(status_code=400)

    @app.get("/")
    def index() -> Response:
        return HTMLResponse(page.render(tosses=coin_tosses(), caution=CAUTION))

    @app.get("/plotly.js")
    def plotly() -> Response:
        return Response(_plotly(), media_type="text/javascript")

    async def plan_in(request: Request) -> retire.Plan:
        jobs.check_room()
        body = await _body(request, MAX_PLAN)
        try:
            values = json.loads(body)
        except (RecursionError, ValueError):
            raise InputError("The plan is not valid JSON.") from None
        return await asyncio.to_thread(_plan, values)

    @app.post("/api/plan")
    async def answer(request: Request) -> Response:
        plan = await plan_in(request)
        return StreamingResponse(
            jobs.stream(partial(planner.events, plan), planner.is_slow(plan)), media_type="application/x-ndjson"
        )

    @app.post("/api/check")
    async def check(request: Request, spend: str) -> Response:
        return Response(
            to_json(await jobs.run(partial(check_event, await plan_in(request), spend))), media_type="application/json"
        )

    @app.post("/api/download/{kind}")
    async def download(request: Request, kind: str) -> Response:
        plan = await plan_in(request)
        if kind == "plan.toml":
            return Response(tomli_w.dumps(_values(plan)), media_type="application/toml")
        if kind not in ("plan.html", "plan.xlsx") or planner.is_slow(plan):
            raise InputError("Only a plan that has been worked out has a report and a workbook.")
        return Response(
            await jobs.run(lambda: _document(planner.advice(plan), kind)), media_type="application/octet-stream"
        )

    @app.post("/api/upload/{kind}")
    async def upload(request: Request, kind: str, name: str = "the file", sex: str = "") -> Response:
        jobs.check_room()
        readers: dict[str, Callable[[InMemory], dict[str, Any]]] = {
            "plan": _uploaded_plan,
            "mortality": lambda file: read_mortality(file, sex=sex or None).model_dump(exclude_unset=True),
            "history": lambda file: read_history(file).model_dump(exclude_none=True),
        }
        if kind not in readers:
            raise InputError(f"An upload is one of {', '.join(readers)}.")
        file = InMemory(name[:100], await _body(request, MAX_UPLOAD))
        return JSONResponse(await jobs.run(partial(readers[kind], file)))

    return app


def serve(host: str = "127.0.0.1", port: int = 8765, ready: Callable[[str], None] = print) -> None:
    """Until it is interrupted. `ready` is told the address."""
    if host in ("0.0.0.0", "::", ""):
        raise InputError(
            "must be the one address that browsers will use, since requests for any other are refused.", "host"
        )
    try:
        listening = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot be listened on ({error.strerror}). Try another --port.", f"{host}:{port}") from None
    if host not in _LOOPBACK:
        warn(f"anyone who can reach {host} can use this planner, and what is typed travels unencrypted.")
    # The first answer should not wait for imports.
    list(Planner().events(retire.example(), lambda *_: None))
    ready(f"http://{f'[{host}]' if ':' in host else host}:{listening.getsockname()[1]}/")
    uvicorn.Server(uvicorn.Config(create_app(host), log_level="warning", timeout_graceful_shutdown=1)).run([listening])


async def _body(request: Request, limit: int) -> bytes:
    body = bytearray()
    async for part in request.stream():
        if len(body := body + part) > limit:
            raise InputError(f"That is over the limit of {limit // MEGABYTE} MB.")
    return bytes(body)


def _plan(values: Any) -> retire.Plan:
    """A `Plan` holds data and never a path, so nothing sent here can name a file."""
    if not isinstance(values, dict):
        raise InputError("A plan is a table of keys.")
    plan = retire.Plan(**values)
    household_of(plan.without_help())
    return plan


def _uploaded_plan(file: InMemory) -> dict[str, Any]:
    values = read_toml(file)
    with within(file.name):
        try:
            return _values(_plan(values))
        except InputError as error:
            if error.place.endswith((".file", ".history", ".column")):
                raise InputError(
                    "names a file, which this page cannot open. Take it out, and upload that file below.", error.place
                ) from None
            raise


def _values(plan: retire.Plan) -> dict[str, Any]:
    return plan.model_dump(mode="json", exclude_unset=True, exclude_none=True)


def _document(advice: retire.Advice, kind: str) -> bytes:
    if kind == "plan.html":
        return render_page(plan_page(advice)).encode()
    return workbook_bytes({"Plan": advice.table(), **further_sheets(advice.summary())})


@cache
def _plotly() -> str:
    from plotly.offline import get_plotlyjs

    return get_plotlyjs()
