"""The server that a program's hooks will find."""

from gateway.cli.environment import read_env_file
from gateway.cli.memory_server import Server


def server_of(program):
    stored = read_env_file(program.data / ".env")
    return Server(stored["MEMORIES_CENTER_URL"], stored["MEMORIES_CENTER_TOKEN"])
