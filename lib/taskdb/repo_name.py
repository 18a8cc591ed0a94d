"""What `current_repo` returns."""


class RepoName(str):
    """A repository's short name, such as "api", which takes its whole path along when a client sends it.

    So a program can print it, or compare it with a task's `repo`, and still never gets a namesake's tasks.
    """

    # As 10_base/repositories.sql reads it: the path, then what else the clone has been known as.
    whole: str
