"""Makes git repositories for tests, whatever this machine's git is configured to do."""

import os
import shutil
import subprocess

from tests.needs import lacking


def git(folder, *arguments):
    program = shutil.which("git") or lacking("git")
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    environment = {"GIT_CONFIG_NOSYSTEM": "1", "HOME": str(folder), "PATH": os.defpath}
    command = [program, "-C", folder, *identity, *arguments]
    subprocess.run(command, env=environment, check=True, capture_output=True)


def repository(folder, remote=None):
    folder.mkdir(parents=True)
    git(folder, "init")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder
