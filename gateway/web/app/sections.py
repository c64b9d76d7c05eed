"""Every page of the app, in the navigation's order."""

from gateway.web.app import (
    access,
    cards,
    connections,
    credentials,
    files,
    graph,
    memories,
    review,
    transfer,
    trash,
)

SECTIONS = (
    memories.section,
    review.section,
    cards.section,
    files.section,
    credentials.section,
    graph.section,
    connections.section,
    access.section,
    trash.section,
    transfer.section,
)
