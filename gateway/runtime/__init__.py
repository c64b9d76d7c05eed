"""The running process: its socket, its jobs, its logs, and the requests that it sends."""
