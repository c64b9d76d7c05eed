"""Who may ask for a connection: registered clients and metadata documents."""
