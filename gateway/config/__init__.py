"""The settings, how each is read, and the file that turns accounts on."""
