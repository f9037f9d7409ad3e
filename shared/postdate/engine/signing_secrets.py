"""Reading and rotating signing secrets: an endpoint's, or with no name the stack's."""

from dataclasses import replace

from postdate.adapters.table.signing import CACHE_NAME
from postdate.app import App
from postdate.engine.steps.terms import find_endpoint
from postdate.model.signing import Salts, secret_text, signing_key


def read(app: App, endpoint: str | None) -> str:
    owner = find_endpoint(app, endpoint) if endpoint else app.signing.get()
    return secret_text(signing_key(app.secrets.master(), owner.salts.current))


def rotate(app: App, endpoint: str | None, overlap_ms: int) -> str:
    master, salt = app.secrets.master(), app.chance.token(15)

    def rotated(salts: Salts) -> Salts:
        return salts.rotated(salt, overlap_ms, app.clock.now())

    if endpoint:
        app.endpoints.change(lambda: find_endpoint(app, endpoint), lambda e: replace(e, salts=rotated(e.salts)))
    else:
        app.signing.change(app.signing.get, lambda stack: replace(stack, salts=rotated(stack.salts)))
        # Workers cache the stack's salts to save a read. Nobody learns the secret until all of them sign with it.
        app.cache.outlast(CACHE_NAME)
    return secret_text(signing_key(master, salt))
