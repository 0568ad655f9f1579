"""What inputs and deliveries share: a database's URL, its driver, and its errors without their secrets."""

import logging
import re
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import sqlalchemy as sa

from pebbleflow.errors import PebbleflowError
from pebbleflow.messages import WHOM_TO_ASK
from pebbleflow.secrecy import expand_url, scrub

_EXAMPLES = "Write it like postgresql://user:${PASSWORD}@host/database or sqlite:///ledger.db."
_SECRET_KEY = re.compile(r"passw|pwd|secret|token|key$", re.IGNORECASE)
_SECRET_SETTING = re.compile(r"""\b((?:passw(?:or)?d|pwd|secret|token)=)(\{[^}]*\}|[^\s;&'"]+)""", re.IGNORECASE)
# PostgreSQL quotes the line, with our cursor's declaration in it.
_QUOTED_LINE = re.compile(r"\nLINE (\d+): .*\n *\^")
# It would print a traceback for each cursor that cannot be closed, after the error that we report.
logging.getLogger("sqlalchemy.pool.impl.NullPool.pebbleflow").disabled = True


def parsed_url(written: str, folder: Path) -> sa.URL:
    """With its ${NAME}s filled in, and a SQLite file counted from `folder`. No error quotes it."""
    text = expand_url(written)
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise PebbleflowError("It is not the URL of a database.", fix=_EXAMPLES) from None
    # SQLAlchemy ends a password at the first @. The rest of it would be taken for the host, and shown.
    if url.password and (re.search(r"://[^:]*:[^@]*@(?:(?!\?\w+=).)*@", text) or re.match(r"\d+/.*\?", url.password)):
        fix = "Write ${NAME} for the password, and put it in the environment variable NAME. Or write each @ as %40."
        raise PebbleflowError("It is not clear where the password in its URL ends.", fix=fix)
    # Many hosts give out URLs with the short name, which SQLAlchemy has dropped.
    url = url.set(drivername=re.sub(r"^postgres\b", "postgresql", url.drivername.lower()))
    if (file := sqlite_file(url)) and "uri" not in url.query:
        url = url.set(database=str(folder / file.expanduser()))
    return url


def sqlite_file(url: sa.URL) -> Path | None:
    name = url.database or ""
    if "uri" in url.query and name.startswith("file:"):
        name = "" if url.query.get("mode") == "memory" else url2pathname(urlsplit(name).path)
    return Path(name) if url.get_backend_name() == "sqlite" and name not in ("", ":memory:") else None


def engine_for(url: sa.URL) -> sa.Engine:
    try:
        return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True, pool_logging_name="pebbleflow")
    except ImportError as error:
        fix = 'Install it with pip. For PostgreSQL that is: pip install "psycopg[binary]"'
        fix = fix if "psycopg'" in str(error) else "Install it with pip."
        raise PebbleflowError(f"The database's driver is missing: {error}.", fix=fix + WHOM_TO_ASK) from None
    except sa.exc.NoSuchModuleError:
        fix = f"Check the start of the URL, or install the SQLAlchemy dialect for it with pip. {_EXAMPLES}"
        raise PebbleflowError(f'No driver is installed for "{url.drivername}".', fix=fix) from None
    except (sa.exc.ArgumentError, ValueError, TypeError):
        raise PebbleflowError(f'It is not a URL that "{url.drivername}" takes.', fix=_EXAMPLES) from None


def without_login(url: sa.URL) -> str:
    """Nor has it the options, which can hold a password too."""
    address = sa.URL.create(url.drivername, host=url.host, port=url.port).render_as_string()
    return scrub(f"{address}/{url.database or ''}")


def without_secrets(text: str) -> str:
    return _SECRET_SETTING.sub(r"\1***", scrub(text))


def words_of(error: Exception, url: sa.URL | None = None) -> str:
    """The driver's own, without the statement, its rows, or the secrets that were typed in `url`."""
    words = _QUOTED_LINE.sub(r" (line \1)", str(getattr(error, "orig", None) or error).strip())
    options = url.normalized_query.items() if url else ()
    typed = [url and url.password, *(value for key, values in options if _SECRET_KEY.search(key) for value in values)]
    for secret in filter(None, typed):
        words = re.sub(rf"(?<!\w){re.escape(str(secret))}(?!\w)", "***", words)
    return without_secrets(words)
