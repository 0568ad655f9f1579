"""What follows a run: its deliveries, its triggers, and the workflows that it starts."""
