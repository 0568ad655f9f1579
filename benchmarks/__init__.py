"""pebbleflow timed beside other engines. docs/internals/performance.md gives the method."""
