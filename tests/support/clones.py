"""Real git repositories with the remotes that a test names. Nothing is fetched."""

import subprocess
from pathlib import Path


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    done = subprocess.run(["git", "-C", folder, *identity, *words], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def clone(folder, **remotes):
    """A repository with one commit."""
    Path(folder).mkdir(parents=True)
    git(folder, "init", "--quiet", "--initial-branch", "main")
    git(folder, "commit", "--quiet", "--allow-empty", "-m", "first")
    for name, address in remotes.items():
        git(folder, "remote", "add", name, str(address))
    return Path(folder)


def bare_layout(folder, origin=None):
    """`folder/.bare` with a worktree beside it, which is returned."""
    seed = clone(folder.with_name(f"{folder.name}-seed"))
    git(seed, "clone", "--quiet", "--bare", ".", str(folder / ".bare"))
    (folder / ".git").write_text("gitdir: ./.bare\n")
    git(folder, "remote", *(["set-url", "origin", origin] if origin else ["remove", "origin"]))
    git(folder, "worktree", "add", "--quiet", "main")
    return folder / "main"
