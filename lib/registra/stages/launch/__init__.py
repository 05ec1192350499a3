"""Training on Spark's executors."""

from registra.stages.launch.driver import launch

__all__ = ["launch"]
