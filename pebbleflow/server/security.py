"""What every request passes before a route sees it, and what every answer carries."""

import asyncio
import logging
import secrets
from collections.abc import Sequence
from pathlib import Path

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pebbleflow import BY_API, BY_PAGE, REQUEST_BYTES, UPLOAD_BYTES, Limit, disk_full, is_disk_full, work_for
from pebbleflow.errors import PebbleflowError
from pebbleflow.server.errors import Refusal, error_response

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str, hosts: Sequence[str], root: Path) -> None:
        self._app, self._root, self._token = app, root, token.encode()
        self._hosts = {*_LOOPBACK, *map(host_name, hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        work_for(BY_PAGE if "pebbleflow-page" in headers else BY_API)
        exchange = _Exchange(scope, receive, send, self._root, _limit_for(headers))
        try:
            self._check_sender(scope, headers)
            if not _is_page(scope):
                self._check_token(headers)
            exchange.limit.check(int(headers.get("content-length", 0)), "the request")
            await self._app(scope, exchange.receive, exchange.send)
        except PebbleflowError as error:
            await exchange.refuse(error)
        except asyncio.CancelledError:
            await exchange.refuse(Refusal(503, "The server is stopping.", fix="Try again once it is back."))
        except Exception as error:
            if is_disk_full(error):
                await exchange.refuse(disk_full("The server"))
            elif not exchange.is_refused:
                logging.getLogger("uvicorn.error").exception("pebbleflow failed on a request.")
                cause, fix = "pebbleflow failed on this request.", "The server's terminal shows why."
                await exchange.refuse(Refusal(500, cause, fix=fix))
        return None

    def _check_sender(self, scope: Scope, headers: Headers) -> None:
        """Another site can point its own name at this machine, or have a browser send a request here."""
        host = headers.get("host", "").lower()
        if host_name(host) not in {*self._hosts, scope["server"][0]}:
            fix = "Use the link that it printed, or start it with --allow-host NAME."
            raise Refusal(403, "The server does not answer to this host name.", fix=fix)
        if any(origin.lower() not in (f"http://{host}", f"https://{host}") for origin in headers.getlist("origin")):
            raise Refusal(403, "Requests from other sites are refused.", fix="Use the server's own page.")

    def _check_token(self, headers: Headers) -> None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(token.strip().encode(), self._token):
            fix = "Open the link that `pebbleflow serve` printed, or send the header Authorization: Bearer TOKEN."
            raise Refusal(401, "The token is missing or wrong.", fix=fix, headers={"WWW-Authenticate": "Bearer"})


class _Exchange:
    """One request and its answer. The body is counted as it comes, since a chunked one states no length."""

    def __init__(self, scope: Scope, receive: Receive, send: Send, root: Path, limit: Limit) -> None:
        self._scope, self._receive, self._send, self._root = scope, receive, send, root
        self.limit, self.is_refused = limit, False
        self._received, self._is_answered = 0, False

    async def receive(self) -> Message:
        if not self.is_refused:
            message = await self._receive()
            self._received += len(message.get("body", b""))
            try:
                self.limit.check(self._received, "the request")
                return message
            except PebbleflowError as error:
                await self.refuse(error)
        return {"type": "http.disconnect"}

    async def send(self, message: Message) -> None:
        if self.is_refused:
            return
        if message["type"] == "http.response.start":
            self._is_answered = True
            MutableHeaders(scope=message).update(_HEADERS)
        await self._send(message)

    async def refuse(self, error: PebbleflowError) -> None:
        if not self._is_answered:
            await error_response(error, self._root)(self._scope, self._receive, self.send)
        self.is_refused = True


def host_name(host: str) -> str:
    """Without a port, or an IPv6 address's brackets."""
    name, _, port = host.lower().rpartition(":")
    has_port = port.isdecimal() and name and (":" not in name or name.endswith("]"))
    return (name if has_port else host.lower()).removeprefix("[").removesuffix("]")


def _limit_for(headers: Headers) -> Limit:
    """Files go to disk as they come, while any other body is held in memory."""
    return UPLOAD_BYTES if headers.get("content-type", "").lower().startswith("multipart/form-data") else REQUEST_BYTES


def _is_page(scope: Scope) -> bool:
    """A browser fetches the page before it can read the token from the link. Its files hold no data."""
    return scope["method"] in ("GET", "HEAD") and (scope["path"] == "/" or scope["path"].startswith("/static/"))
