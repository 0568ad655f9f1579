"""Runs that nobody waits for: the queue, schedules and watched folders."""
