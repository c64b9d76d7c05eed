"""The routes that browsers and OAuth clients use."""
