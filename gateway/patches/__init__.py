"""Every reach into a library's internals, each with its reason and its test."""
