"""The `banditops` command."""
