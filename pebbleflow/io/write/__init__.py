"""Tables to result files, which appear whole or not at all."""
