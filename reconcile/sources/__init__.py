"""Where files come from: git, a folder, chart repositories and mounted secrets."""
