"""A compiled pebble, and what can be worked out from it: all that the engine knows of the compiler."""
