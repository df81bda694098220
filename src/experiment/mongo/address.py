"""Where the database is. No message here repeats an address, since it may hold a password."""

import os
import warnings
from typing import Any

from pymongo import MongoClient
from pymongo.database import Database
from pymongo.errors import ConnectionFailure, OperationFailure, PyMongoError
from sacred.observers.mongo import parse_mongo_db_arg

from ...utils.errors import UsageError

VARIABLE = "MACT_MONGO_URL"
FORMS = "[HOST:PORT:]DATABASE, or mongodb://[USER:PASSWORD@]HOST:PORT/DATABASE"
PATIENCE_SECONDS = 3


def choose_database(flag: str | None) -> Database[Any] | None:
    """The one that `-m` names, or else the variable. Nothing is connected yet."""
    address = (flag or os.environ.get(VARIABLE, "")).strip()
    if not address:
        return None
    try:
        url, name = (address, None) if "://" in address else _parse_sacreds_form(address)
        with warnings.catch_warnings(action="error", category=UserWarning):  # of a bad option
            client: MongoClient[Any] = MongoClient(
                url,
                connect=False,
                serverSelectionTimeoutMS=1000 * PATIENCE_SECONDS,
                socketTimeoutMS=30_000,
            )
        return client[name] if name else client.get_default_database("sacred")
    except (PyMongoError, ValueError, UserWarning):
        raise UsageError(
            f"{'-m' if flag else VARIABLE} must be {FORMS}. "
            "Percent-encode any of : / ? @ in a password."
        ) from None


def _parse_sacreds_form(address: str) -> tuple[str | None, str]:
    try:
        parts = parse_mongo_db_arg(address)
    except AttributeError:  # how Sacred fails on a bad one
        raise ValueError from None
    if parts.keys() & {"collection", "overwrite"}:
        raise UsageError("Runs go in the collection 'runs', with ids of their own: name neither.")
    return parts.get("url"), parts.get("db_name", "sacred")


def describe_failure(error: PyMongoError) -> str:
    if isinstance(error, OperationFailure):
        return f"MongoDB refused ({(error.details or {}).get('codeName', error.code)})"
    if isinstance(error, ConnectionFailure):
        return "MongoDB does not answer"
    return f"MongoDB cannot be used ({type(error).__name__})"
