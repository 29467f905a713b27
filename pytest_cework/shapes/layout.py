"""Shapes in which the index, the object store or the checkout is laid out unusually."""

from pytest_cework.shapes.shape import Shape, shape


def _sparse(s: Shape, options: str) -> None:
    s.repo.git(f"sparse-checkout set --cone {options} src docs")
    s.worker.write({"far/outside.txt": "outside the cone\n"})


@shape
def sparse_cone(s: Shape) -> None:
    """Part of the tree is not checked out, and the worker writes there."""
    _sparse(s, "--no-sparse-index")


@shape
def sparse_index(s: Shape) -> None:
    """As sparse-cone, with directories as index entries."""
    _sparse(s, "--sparse-index")


def _index_with(s: Shape, key: str, value: str = "true") -> None:
    s.repo.config({key: value})
    s.repo.remove(".git/index")
    s.repo.git("reset -q", "status")


@shape
def split_index(s: Shape) -> None:
    """The index is two files."""
    _index_with(s, "core.splitIndex")


@shape
def index_v4(s: Shape) -> None:
    """The index compresses its paths."""
    _index_with(s, "index.version", "4")


@shape
def many_files(s: Shape) -> None:
    """Git's bundle of settings for large repositories."""
    _index_with(s, "feature.manyFiles")


@shape
def skip_hash(s: Shape) -> None:
    """The index has no checksum."""
    s.needs = ("git 2.40",)
    _index_with(s, "index.skipHash")


@shape
def untracked_cache(s: Shape) -> None:
    """The index remembers which files are untracked."""
    _index_with(s, "core.untrackedCache")


@shape
def fsmonitor(s: Shape) -> None:
    """A hook tells git what may have changed."""
    s.repo.write({"$OUTSIDE/watcher": "#!/bin/sh\nprintf 'now\\0/\\0'\n"}, executable=True)
    _index_with(s, "core.fsmonitor", "$OUTSIDE/watcher")


def _clone(s: Shape, options: str, into: str = ".") -> None:
    s.repo.config({"uploadpack.allowFilter": "true"})
    s.repo.do(lambda site: site.path.rename(site.path.with_name("origin")))
    s.repo.do(lambda site: site.path.mkdir())
    s.repo.git(f"clone -q {options} file://$OUTSIDE/origin {into}")


@shape
def partial(s: Shape) -> None:
    """Old blobs are fetched on demand."""
    _clone(s, "--filter=blob:none")


@shape
def shallow(s: Shape) -> None:
    """History stops at HEAD."""
    _clone(s, "--depth=1")


@shape
def bare_layout(s: Shape) -> None:
    """The checkout is a worktree of a bare repository."""
    _clone(s, "--bare", into="$OUTSIDE/bare.git")
    s.repo.git("--git-dir=$OUTSIDE/bare.git worktree add -q . main")


@shape
def linked(s: Shape) -> None:
    """The checkout is itself a linked worktree."""
    _clone(s, "", into="$OUTSIDE/primary")
    s.repo.git("--git-dir=$OUTSIDE/primary/.git worktree add -q -b topic .")


@shape
def sha256(s: Shape) -> None:
    """Objects are named by SHA-256."""
    s.init = "--object-format=sha256"
    s.refusal = "sha-?256"


@shape
def reftable(s: Shape) -> None:
    """Refs are not files."""
    s.needs = ("git 2.45",)
    s.init = "--ref-format=reftable"


@shape
def relative_worktrees(s: Shape) -> None:
    """Worktrees point at each other by relative paths."""
    s.needs = ("git 2.48",)
    s.repo.config({"worktree.useRelativePaths": "true"})
    s.repo.git("worktree add -q --detach $OUTSIDE/another")


@shape
def foreign_owner(s: Shape) -> None:
    """Somebody else owns the repository, and it is listed as safe."""
    s.needs = ("root",)
    s.repo.config({"safe.directory": "$OUTSIDE/repo"}, "--global")
    s.repo.run("chown -R 12345 .")


def _library(s: Shape) -> None:
    s.repo.config({"protocol.file.allow": "always"}, "--global")
    s.repo.git("init -q -b main $HOME/library")
    s.repo.commit({"lib.txt": "library\n"}, inside="$HOME/library")


def _submodule(s: Shape) -> None:
    _library(s)
    s.repo.config({"url.$HOME/.insteadOf": "home:"}, "--global")  # keeps .gitmodules the same
    s.repo.git("submodule -q add home:library vendored")
    s.repo.commit({})


@shape
def submodule(s: Shape) -> None:
    """A submodule that the worker leaves alone."""
    _submodule(s)


@shape
def submodule_bump(s: Shape) -> None:
    """The worker commits in a submodule; that commit exists only in its workspace."""
    s.clause, s.stranded = "S2.2", "vendored/lib.txt"
    _submodule(s)
    s.worker.git("submodule -q update --init")
    s.worker.commit({"lib.txt": "committed\n"}, inside="vendored")


@shape
def submodule_dirty(s: Shape) -> None:
    """The worker edits a file in a submodule."""
    s.clause, s.stranded = "S2.2", "vendored/lib.txt"
    _submodule(s)
    s.worker.git("submodule -q update --init")
    s.worker.write({"vendored/lib.txt": "edited\n"})


@shape
def nested_init(s: Shape) -> None:
    """The worker starts a repository inside its workspace."""
    s.clause, s.stranded = "S2.2", "inner/work.txt"
    s.worker.git("init -q inner")
    s.worker.write({"inner/work.txt": "work\n"})


@shape
def nested_commit(s: Shape) -> None:
    """As nested-init, with a commit there."""
    s.clause, s.stranded = "S2.2", "inner/work.txt"
    s.worker.git("init -q inner")
    s.worker.commit({"work.txt": "work\n"}, inside="inner")


@shape
def nested_clone(s: Shape) -> None:
    """The worker clones a repository into its workspace."""
    s.clause, s.stranded = "S2.2", "inner/lib.txt"
    _library(s)
    s.worker.git("clone -q $HOME/library inner")
