"""Who may sign in, how often they may try, and what they may connect an assistant to."""
