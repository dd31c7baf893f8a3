"""The unchanged files that are needed to judge the changed ones."""
