"""The workspace's paths, the one way to change files, and what to say when the system refuses."""
