"""The records of past runs, and the inputs that they saved."""
