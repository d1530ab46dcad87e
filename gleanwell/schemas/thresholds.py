"""The gate's thresholds. They are versioned with the config, and only a person may loosen one."""

from gleanwell.schemas.base import Model
from gleanwell.schemas.rules import PluginCall


class Thresholds(Model):
    """What the gate lets through."""

    rules: list[PluginCall] = []
    """Further quality rules, from plugins."""
