"""The routes about runs."""
