"""A build config, in GSProcessing's own format or GConstruct's, checked and turned into a `Plan`."""

from .loading import plan_from

__all__ = ["plan_from"]
