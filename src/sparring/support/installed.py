"""Which versions are installed."""

from importlib import metadata


def version(package: str) -> str:
    """A package may be absent, as torch is from the demo, or only lie on Python's path."""
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"
