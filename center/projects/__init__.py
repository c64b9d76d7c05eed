"""One project, one name: paths, git URLs and aliases, and renaming and merging."""
