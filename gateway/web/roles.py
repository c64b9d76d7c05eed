"""Each role's name, and what it may do, as the pages say them."""

from center.access.scopes import Role
from center.messages import message_key

ROLES = {
    Role.READER: (message_key("Reader"), message_key("Reads, and can ask for more.")),
    Role.EDITOR: (message_key("Editor"), message_key("Reads, adds and changes.")),
    Role.ADMIN: (
        message_key("Admin"),
        message_key("Also deletes, decides requests, and manages readers and editors."),
    ),
    Role.OWNER: (message_key("Owner"), message_key("Also erases for good, and manages admins.")),
}
