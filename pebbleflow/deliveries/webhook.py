"""JSON to a URL."""

import json
import tempfile
import threading
from base64 import b64encode
from collections.abc import Callable
from concurrent.futures import Future
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import IO, Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import HTTPHandler, HTTPRedirectHandler, HTTPSHandler, Request, build_opener

from pebbleflow.deliveries.last_delivery import Unconfirmed
from pebbleflow.errors import PebbleflowError
from pebbleflow.io.dict_rows import row_batches, tidied
from pebbleflow.secrecy import expand, expand_url
from pebbleflow.values import Table
from pebbleflow.workflow.schema.delivery_places import Webhook


class _NoRedirects(HTTPRedirectHandler):
    """Following one would carry the headers to another host, and leave the rows behind."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class _Connection(HTTPConnection):
    """A server may refuse, and hang up, before it has read the body. Its answer says more than the broken pipe."""

    _cut_off: OSError | None = None

    def request(self, *arguments: Any, **options: Any) -> None:
        self.connect()
        try:
            super().request(*arguments, **options)
        except OSError as error:
            self._cut_off = error

    def getresponse(self) -> HTTPResponse:
        answer = super().getresponse()
        if self._cut_off and answer.status < 300:
            answer.close()
            raise self._cut_off
        return answer


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _Handler(HTTPHandler, HTTPSHandler):
    def http_open(self, request: Request) -> HTTPResponse:
        return self.do_open(_Connection, request)

    def https_open(self, request: Request) -> HTTPResponse:
        return self.do_open(_SecureConnection, request)


def post(
    hook: Webhook, facts: dict[str, Any], table: Table | None = None, announce: Callable[[], None] = lambda: None
) -> None:
    """Send `facts` as one object, with the table under "rows". `announce` is called just before."""
    with tempfile.TemporaryFile() as body:
        _write_json(body, facts, table)
        size = body.tell()
        request = _request(hook, body)
        announce()
        try:
            _call(request, hook.timeout)
        except HTTPError as answer:
            answer.close()
            fix = "Redirects are not followed: give the final URL." if answer.code < 400 else ""
            raise PebbleflowError(f"It answered {answer.code} {answer.reason}.", fix=fix) from None
        except (OSError, HTTPException) as error:
            raise _unanswered(error, hook, is_sent=body.tell() == size) from None


def _unanswered(error: Exception, hook: Webhook, is_sent: bool) -> PebbleflowError:
    if isinstance(error, URLError):
        return PebbleflowError(f"It cannot be reached: {error.reason}.", fix="Check the URL and the network.")
    if isinstance(error, TimeoutError):
        cause, fix = f"It gave no answer in {hook.timeout:g} s", "If it needs longer, raise its timeout."
    else:
        cause, fix = f"It hung up ({error})", "Check its credentials, and the size of call that it accepts."
    if is_sent:
        return Unconfirmed(f"{cause}, and may or may not have taken the call.", fix=fix)
    return PebbleflowError(f"{cause}, and did not take the whole call.", fix=fix)


def _call(request: Request, seconds: float) -> None:
    """A socket's timeout starts anew with each byte, so the call is made by a thread that can be left behind."""
    answered: Future[None] = Future()

    def call() -> None:
        try:
            answered.set_result(build_opener(_NoRedirects, _Handler).open(request, timeout=seconds).close())
        except Exception as error:
            answered.set_exception(error)

    threading.Thread(target=call, name="webhook", daemon=True).start()
    answered.result(seconds)


def _write_json(body: IO[bytes], facts: dict[str, Any], table: Table | None) -> None:
    body.write(json.dumps(facts).encode()[:-1])
    if table is not None:
        body.write(b', "rows": [')
        names = table.names
        for number, batch in enumerate(row_batches(*tidied(table))):
            rows = [dict(zip(names, row, strict=True)) for row in zip(*batch, strict=True)]
            body.write(b", " * bool(number) + json.dumps(rows, default=lambda day: day.isoformat()).encode()[1:-1])
        body.write(b"]")
    body.write(b"}")


def _request(hook: Webhook, body: IO[bytes]) -> Request:
    url = urlsplit(expand_url(hook.url))
    if url.scheme not in ("http", "https") or not url.hostname:
        raise PebbleflowError("It is not an http or https URL.", fix="Check the environment variable's value.")
    headers = {"Content-Type": "application/json", "Content-Length": str(body.tell()), "User-Agent": "pebbleflow"}
    login, _, host = url.netloc.rpartition("@")
    if login:
        headers["Authorization"] = f"Basic {b64encode(unquote(login).encode()).decode()}"
    headers |= {name: expand(value) for name, value in hook.headers.items()}
    body.seek(0)
    rest = quote(f"{url.path}{'?' * bool(url.query)}{url.query}", safe="%/:=&?~+!$,;'@()*[]")
    return Request(f"{url.scheme}://{host}{rest}", body, headers, method="POST")
