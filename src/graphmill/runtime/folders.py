"""Where the user's caches live."""

from pathlib import Path


def user_cache() -> Path:
    """It raises RuntimeError for an account with no home, and ImportError in a bare copy of the package."""
    from platformdirs import user_cache_path

    return user_cache_path("graphmill", appauthor=False).expanduser()
