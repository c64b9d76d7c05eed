"""Every page of the app, in the navigation's order."""

from gateway.web.app import (
    access,
    cards,
    connections,
    credentials,
    files,
    graph,
    memories,
    projects,
    review,
    status,
    transfer,
    trash,
    vaults,
)

SECTIONS = (
    memories.section,
    projects.section,
    review.section,
    cards.section,
    files.section,
    credentials.section,
    graph.section,
    connections.section,
    access.section,
    trash.section,
    transfer.section,
    vaults.section,
    status.section,
)
