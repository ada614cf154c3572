"""What runs a peer's task inside the sandbox, and gives a command's result."""
