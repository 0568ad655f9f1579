"""Changes workflow files, and keeps their comments and layout."""
