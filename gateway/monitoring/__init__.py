"""What an operator can see of a running server: its status and its metrics."""
