"""A build config, in GSProcessing's own format or GConstruct's, checked and turned into a `Plan`."""

from .loading import load_plan, plan_from

__all__ = ["load_plan", "plan_from"]
