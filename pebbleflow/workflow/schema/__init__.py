"""What a workflow file may say."""
