"""A remote's name, which is the same however its URL is spelled."""

import re
import subprocess
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from memtrove.text.patterns import lazy

_SCP_LIKE = lazy(r"([^/]*@)?([^/\\:]{2,}):(?!//)(.*)")
_SSH_HOSTS = lazy(r"^(?:alt)?ssh\.(?=github\.com|gitlab\.com|bitbucket\.org|dev\.azure\.com)")
_IGNORING_CASE = ("github.com", "gitlab.com", "bitbucket.org", "dev.azure.com")
_SSH_SECONDS = 2


def name_of(url: str, *, ask_ssh: bool = False) -> str | None:
    """The host and the path, or `None` without a host. *ask_ssh* replaces an alias by its host."""
    if scp := _SCP_LIKE.fullmatch(url):
        url = f"ssh://{'git@' if scp[1] == 'git@' else ''}{scp[2]}/{scp[3]}"
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    if not parts.hostname or parts.scheme == "file":
        return None
    user = unquote((scp[1] or "") if scp else parts.netloc.rpartition("@")[0])
    if parts.scheme not in ("http", "https") and re.search(r"[/:[]", user):
        return None  # git reads another host out of it, so it could pass for any repository.
    if "@[" in unquote(parts.query + parts.fragment):  # Here too.
        return None
    host = _behind_alias(parts) if ask_ssh and "ssh" in parts.scheme else None
    host = _SSH_HOSTS.sub("", host or parts.hostname)
    path = "/".join(filter(None, unquote(parts.path).split("/"))).removesuffix(".git")
    if host == "dev.azure.com":
        path = path.removeprefix("v3/").replace("/_git/", "/")
    if parts.scheme in ("http", "https") and port not in (None, 80, 443):
        host = f"{host}:{port}"  # Another web port is another server.
    return f"{host}/{path.lower() if host in _IGNORING_CASE else path}"


def are_namesakes(one: str, other: str) -> bool:
    """Whether they differ in host or owner alone, as a fork does from its source."""
    return one.rpartition("/")[2].lower() == other.rpartition("/")[2].lower()


def _behind_alias(url: SplitResult) -> str | None:
    """With -G, ssh prints its settings and connects to nothing."""
    command = ["ssh", "-G", "-F", str(Path.home() / ".ssh/config"), "--", url.netloc.split(":")[0]]
    try:
        printed = subprocess.check_output(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=_SSH_SECONDS
        )
    except (OSError, subprocess.SubprocessError):  # There is no ssh, or no configuration.
        return None
    settings = dict(re.findall(r"^(\w+) (\S+)", printed.decode(errors="replace"), re.MULTILINE))
    # Through a tunnel, or in someone's own account, the same path may be another repository.
    is_direct = settings.get("port") in ("22", "443") and "proxyjump" not in settings
    return settings.get("hostname") if is_direct and settings.get("user") == "git" else None
