"""What is kept of past runs."""
