"""The parts of a path in a repository. A folder ends with a slash, so that it is ready to take a name."""


def folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]


def folders_of(path: str) -> list[str]:
    """Nearest first: "a/b/c.py" gives "a/b/", "a/" and ""."""
    folders = [""]
    for name in path.split("/")[:-1]:
        folders.append(f"{folders[-1]}{name}/")
    return folders[::-1]


def stem_of(path: str) -> str:
    """The name up to its first dot."""
    return path[path.rfind("/") + 1 :].partition(".")[0]
