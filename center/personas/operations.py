from center.personas import archives, card, chats, things, world

OPERATIONS = (
    card.PersonaCard,
    world.WorldGet,
    world.WorldSet,
    archives.Archive,
    archives.ListArchives,
    things.ListThings,
    things.ThingSet,
    things.ThingDelete,
    chats.ChatSessions,
    chats.ChatRead,
    chats.ChatAppend,
    chats.ChatMarkRead,
)
