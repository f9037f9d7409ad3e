"""Where the server is, and the key for it."""

import os
import re

import httpx

from postdate.client.errors import NotConfigured

URL_VARIABLE = "POSTDATE_URL"
KEY_VARIABLE = "POSTDATE_API_KEY"
_LOOPBACK = re.compile(r"(?:[^.]+\.)*localhost|127(?:\.\d{1,3}){3}|::1")


def resolve(url: str | None, api_key: str | None) -> tuple[str, str]:
    """Only None falls back to the environment: an empty argument is a setting that went missing."""
    usual_url = from_environment(URL_VARIABLE)
    if url is None and not usual_url:
        raise NotConfigured(f"Set {URL_VARIABLE}, or pass url=. `postdate dev` prints a URL and a key.")
    place = checked_url(usual_url if url is None else url)
    if api_key is None:
        if not (api_key := from_environment(KEY_VARIABLE)):
            raise NotConfigured(f"Set {KEY_VARIABLE}, or pass api_key=. `postdate dev` prints a URL and a key.")
        if usual_url and usual_url.rstrip("/") != place:
            raise NotConfigured(f"{KEY_VARIABLE} is the key for {URL_VARIABLE}, not for {place}; pass api_key= too.")
    if not re.fullmatch(r"[!-~]+", key := api_key.strip()):
        raise NotConfigured("The API key is empty, or has a space or a character outside ASCII; copy it again.")
    return place, key


def from_environment(name: str) -> str:
    """Without the quotes that some readers of .env files leave on."""
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", os.environ.get(name, "").strip()).strip()


def checked_url(text: str) -> str:
    """The messages leave the text out, because it may be a key that was put in the wrong place."""
    text = text.strip().rstrip("/")
    try:
        url = httpx.URL(text)
        is_whole = url.scheme in ("http", "https") and bool(url.host) and (url.port or 0) <= 65535
    except (httpx.InvalidURL, UnicodeError):
        is_whole = False
    if not is_whole or url.userinfo or re.search(r"[?#\s]", text):
        raise NotConfigured("Postdate's URL must look like https://HOST or http://127.0.0.1:8780, with no query.")
    if url.scheme == "http" and not is_loopback(text):
        raise NotConfigured(f"Over http, the credential would travel to {url.host} in the clear; use https.")
    return text


def is_loopback(url: str) -> bool:
    return _LOOPBACK.fullmatch(httpx.URL(url).host) is not None
