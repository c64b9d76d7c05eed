"""`python -m gateway.cli` is `memories`, for a child or a service that cannot count on PATH."""

from gateway.cli.main import memories

if __name__ == "__main__":
    memories(prog_name="memories")
