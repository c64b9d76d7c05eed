"""Every page of the app, in the navigation's order."""

from gateway.web.app import memories

SECTIONS = (
    memories.section,
    # Then: cards, files, secrets, graph, connections, access, trash, transfer.
)
