"""What a coding agent runs around a prompt. Every import here delays that prompt."""
