"""Which server a command talks to. The URL and the key always come from the same source."""

import json
from pathlib import Path

from postdate.cli.aws import Account
from postdate.client.errors import NotConfigured
from postdate.client.settings import KEY_VARIABLE, URL_VARIABLE, checked_url, from_environment, is_loopback

_LOCAL_MODE = Path(".postdate/server.json")


def find_server(stack: str | None, region: str | None, profile: str | None) -> tuple[str, str]:
    if stack is not None:
        return Account(region, profile).url_and_root_key(stack)
    if region or profile:
        raise NotConfigured("--region and --profile say where a stack is; name it with --stack.")
    url, key = from_environment(URL_VARIABLE), from_environment(KEY_VARIABLE)
    if url and key:
        return url, key
    if url or key:
        given, missing = (URL_VARIABLE, KEY_VARIABLE) if url else (KEY_VARIABLE, URL_VARIABLE)
        raise NotConfigured(f"{given} is set and {missing} is not; set both, or neither.")
    return _from_local_mode()


def find_url(stack: str | None, account: Account) -> str:
    """For an IAM caller, who needs no key. Local mode has no gateway to check a signature."""
    if stack is not None:
        return account.url(stack)
    if not (url := from_environment(URL_VARIABLE)):
        raise NotConfigured(f"--aws needs a deployed stack: pass --stack NAME, or set {URL_VARIABLE}.")
    return url


def _from_local_mode() -> tuple[str, str]:
    try:
        announced = json.loads(_LOCAL_MODE.read_bytes())
        url, key = checked_url(str(announced["url"])), str(announced["api_key"])
    except (FileNotFoundError, NotADirectoryError):
        ways = f"run `postdate dev` in this folder, pass --stack NAME, or set {URL_VARIABLE} and {KEY_VARIABLE}"
        raise NotConfigured(f"No server found: {ways}.") from None
    except (OSError, ValueError, LookupError, TypeError):
        raise NotConfigured(f"Cannot read {_LOCAL_MODE}; start `postdate dev` again.") from None
    if not is_loopback(url):  # The file could be part of a cloned repository, and name a stranger's server.
        raise NotConfigured(f"{_LOCAL_MODE} points away from this machine, so local mode did not write it; delete it.")
    return url, key
