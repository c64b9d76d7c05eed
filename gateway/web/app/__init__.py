"""The web app at /app/: where a person sees what their assistants know and did."""
