"""What follows a run: its deliveries, its triggers, and the workflows that it starts."""

from pebbleflow.deliveries.after_run import DeliveryFailed, Launcher

__all__ = ["DeliveryFailed", "Launcher"]
