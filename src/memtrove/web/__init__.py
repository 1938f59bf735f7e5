"""The page on which people review and correct what is remembered."""

from memtrove.errors import missing_extra

try:
    import uvicorn  # noqa: F401 (missed now, and not after the address is printed)

    from memtrove.web.app import create_app
except ImportError as error:
    raise missing_extra("ui", "The review page") from error

__all__ = ["create_app"]
