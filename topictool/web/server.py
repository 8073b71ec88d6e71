"""Serving the workbench to one user's browser, and to nothing else.

Every request must carry the token in its address. A cookie would not do: a browser sends it to any
port of this machine, and so to other users' servers.
"""

import logging
import secrets
from collections.abc import Callable
from typing import Any

from flask import Flask, Response, abort, request
from waitress.server import create_server

from topictool.core.errors import InputError, whole
from topictool.topics.labels import find_topic
from topictool.web import views
from topictool.web.page import as_json, render_page
from topictool.web.workbench import Edition, OutdatedError, Workbench

HOST = "127.0.0.1"

_LARGEST_REQUEST = 1 << 16  # bytes
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def serve(workbench: Workbench, port: int, on_ready: Callable[[str], object]) -> None:
    """Until Ctrl-C. `on_ready` is given the address."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("waitress").setLevel(logging.ERROR)
    try:
        server: Any = create_server(
            application(workbench, token),
            host=HOST,
            port=port,
            max_request_body_size=_LARGEST_REQUEST,
        )
    except OSError as error:
        raise InputError(
            f"Cannot use port {port}: {error.strerror}; give another `port`."
        ) from error
    try:
        on_ready(f"http://{HOST}:{server.effective_port}/?token={token}")
        server.run()
    finally:
        server.close()


def application(workbench: Workbench, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]  # another name for it is an attack by DNS

    @app.before_request
    def admit() -> None:
        is_ours = request.headers.get("Origin") in (None, f"http://{request.host}")
        if not (
            is_ours
            and secrets.compare_digest(request.args.get("token", "").encode(), token.encode())
        ):
            abort(403, "Open the address that `topictool explore` printed, with its token.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(InputError)
    def refuse(error: InputError) -> Response:
        return _json({"error": str(error)}, 409 if isinstance(error, OutdatedError) else 400)

    @app.get("/")
    def page() -> str:
        return render_page(workbench.path.name)

    @app.get("/model")
    def model() -> Response:
        return _json(workbench.at().topic_list())

    @app.get("/<question>")
    def answer(question: str) -> Response:
        return _json(_answer(workbench.at(request.args["version"]), question))

    @app.post("/<action>")
    def edit(action: str) -> Response:
        return _json(workbench.edit(request.args["version"], action, request.get_json()))

    return app


def _answer(edition: Edition, question: str) -> Any:
    asked, shelf = request.args, edition.shelf
    topic = find_topic(edition.model, asked["topic"]) if "topic" in asked else None
    query = asked.get("find", "")
    match question:
        case "relations":
            return edition.relations
        case "index":
            return edition.index
        case "findings":
            return edition.findings.of_model()
        case "words" if topic is not None:
            return views.topic_words(edition.model, topic)
        case "charts" if topic is not None:
            return edition.findings.of_topic(topic)
        case "documents" if shelf:
            return shelf.page(topic, query, asked.get("page", 1, int))
        case "whole" if shelf:
            return shelf.whole(
                whole("row", asked.get("row", -1, int), 0, len(shelf) - 1), topic, query
            )
    return abort(404)


def _json(content: object, status: int = 200) -> Response:
    return Response(as_json(content), status, mimetype="application/json")
