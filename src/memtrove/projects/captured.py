"""Where a coding agent's hooks keep the conversations that they capture."""


def project_of(parent: str) -> str:
    """A project of its own, so that no amount of talk sways a search of *parent*."""
    return f"{parent}/@captured"
