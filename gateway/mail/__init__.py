"""The one mail that the server sends: the code that proves an address."""
