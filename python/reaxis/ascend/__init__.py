"""Ascend tools that need no NPU."""

from reaxis.ascend._scenes import *  # noqa: F403
