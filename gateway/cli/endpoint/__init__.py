"""The daemon, and the commands that talk to it. Whatever is heavy loads when a command runs."""
