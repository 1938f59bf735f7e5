"""Which project a folder belongs to, going by its git repository."""

import hashlib
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

from memtrove.errors import BackendError

OUTSIDE = "default"
"""The project of every folder that is in no repository."""

_LONGEST_NAME = 200
"""This leaves room for a digest, and for the names of projects below it."""
_SCP_LIKE = re.compile(r"(?:[^/]*@)?([^/\\:]{2,}):(?!//)(.*)")
_SSH_HOSTS = re.compile(r"^(?:alt)?ssh\.(?=github\.com|gitlab\.com|bitbucket\.org|dev\.azure\.com)")
_IGNORING_CASE = ("github.com", "gitlab.com", "bitbucket.org", "dev.azure.com")
_REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR")


def root_of(folder: Path) -> Path | None:
    """The top of the working tree that holds *folder*, if there is one."""
    folder = folder.resolve()
    above = (folder, *folder.parents) if folder.is_dir() else ()
    return next((each for each in above if _has_repository(each)), None)


def project_of(folder: Path | None) -> str:
    """Such as `github.com/acme/shop`, or `local:shop-1f0c6a2b9d3e` where no remote has a host.

    Raises:
        BackendError: It is in a repository that git cannot read. To guess could mix two of them.
    """
    if folder is None or (root := root_of(folder)) is None:
        return OUTSIDE
    listed = re.findall(r"^(.+?)\t(.+) \(fetch\)", git(root, "remote", "--verbose"), re.MULTILINE)
    remotes = dict(listed)
    url = remotes.get("origin") or next(iter(remotes.values()), "")
    name = _hosted_name(url) or _local_name(root, url)
    if len(name) > _LONGEST_NAME:
        return f"{name[:_LONGEST_NAME]}-{_digest(name)}"
    return name


def branch_of(folder: Path | None) -> str | None:
    """The branch that is checked out, or being rebased or bisected. `None` outside a repository.

    A detached HEAD goes by its worktree, as `HEAD` or `HEAD of NAME`: no branch has such a name.
    """
    if folder is None or (root := root_of(folder)) is None:
        return None
    own = _git_folder(root)
    head = _line(own / "HEAD")
    if head == "ref: refs/heads/.invalid":  # The references are in a table, which git must read.
        head = f"ref: refs/heads/{git(root, 'branch', '--show-current').strip()}"
    for name in head, *(_line(own / f"rebase-{kind}/head-name") for kind in ("merge", "apply")):
        if branch := name.partition("refs/heads/")[2]:
            return branch
    if not re.fullmatch(r"|[0-9a-f]{40,}", bisected := _line(own / "BISECT_START")):
        return bisected
    return f"HEAD of {own.name}" if (own / "commondir").exists() else "HEAD"


def _git_folder(root: Path) -> Path:
    """Where git keeps this worktree's own files. Asking git would cost each hook a process."""
    if (root / ".git").is_dir():
        return root / ".git"
    return root / _line(root / ".git").removeprefix("gitdir: ")


def _line(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace").partition("\n")[0].strip()
    except OSError:
        return ""


def _has_repository(folder: Path) -> bool:
    """In a linked worktree or a submodule, `.git` is a file."""
    return (folder / ".git").is_file() or (folder / ".git" / "HEAD").is_file()


def _hosted_name(url: str) -> str | None:
    """The host and the path, which are the same for ssh and https."""
    if scp := _SCP_LIKE.fullmatch(url):
        url = f"ssh://{scp[1]}/{scp[2]}"
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    if not parts.hostname or parts.scheme == "file":
        return None
    host = _SSH_HOSTS.sub("", parts.hostname)
    path = "/".join(filter(None, unquote(parts.path).split("/"))).removesuffix(".git")
    if host == "dev.azure.com":
        path = path.removeprefix("v3/").replace("/_git/", "/")
    if parts.scheme in ("http", "https") and port not in (None, 80, 443):
        host = f"{host}:{port}"  # Another web port is another server.
    return f"{host}/{path.lower() if host in _IGNORING_CASE else path}"


def _local_name(root: Path, url: str) -> str:
    """Goes by a remote on this machine, or else by the folder that all worktrees have in common."""
    common = Path(url.removeprefix("file://"))
    if not common.is_absolute():
        common = root / git(root, "rev-parse", "--git-common-dir").removesuffix("\n")
    common = (common / ".git" if (common / ".git").is_dir() else common).resolve()
    name = common.parent.name if common.name == ".git" else common.name
    readable = re.sub(r"[^\w.-]+", "-", name)
    return f"local:{readable}-{_digest(str(common))}"


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]


def git(root: Path, *arguments: str, seconds: float | None = None) -> str:
    """What git writes when it is run in *root*. Raises `BackendError` if it fails."""
    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTIONS}
    try:
        done = subprocess.run(
            ["git", "-C", root, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            check=False,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise BackendError(f"git takes too long in {root}.") from None
    except OSError as error:
        raise BackendError(
            f"The project of {root} comes from git, which cannot be run ({error.strerror}): "
            "install it, or name a project."
        ) from error
    if done.returncode:
        raise BackendError(
            f"git cannot read {root}: {done.stderr.decode(errors='replace').strip()}"
        )
    return os.fsdecode(done.stdout)
