"""Shapes in which a file's bytes, name or type differ between the checkout and Git."""

import os

from pytest_cework.shapes.edits import Site
from pytest_cework.shapes.shape import LINES, Shape, shape

_BOTH_ENDINGS = {"dos.txt": "a\r\nb\r\n", "mixed.txt": "a\r\nb\n"}


@shape
def plain(s: Shape) -> None:
    """Nothing unusual."""


@shape
def lfs(s: Shape) -> None:
    """Large files live outside the object store."""
    s.needs = ("git-lfs",)
    s.repo.git("lfs install", "lfs track *.dat")
    s.repo.commit({"big.dat": "payload\n"})
    s.worker.write({"big.dat": "changed payload\n", "new.dat": "new payload\n"})


@shape
def crypt(s: Shape) -> None:
    """A required filter enciphers what is stored, as git-crypt does."""
    rot13 = "tr a-z n-za-m"
    s.repo.config({"filter.r.clean": rot13, "filter.r.smudge": rot13, "filter.r.required": "true"})
    s.repo.commit({".gitattributes": "*.vault filter=r\n", "a.vault": "plain text\n"})
    s.worker.write({"a.vault": "other plain text\n"})


@shape
def autocrlf(s: Shape) -> None:
    """CRLF in the checkout, LF in Git."""
    s.repo.config({"core.autocrlf": "true"})
    s.repo.check_out_again("src/text.txt", "top.txt")
    s.worker.write(_BOTH_ENDINGS)


@shape
def autocrlf_input(s: Shape) -> None:
    """CRLF is converted on the way in only."""
    s.repo.config({"core.autocrlf": "input"})
    s.worker.write(_BOTH_ENDINGS)


@shape
def eol(s: Shape) -> None:
    """An attribute asks for CRLF, and some files were checked out before it did."""
    s.repo.commit({".gitattributes": "*.txt text eol=crlf\n"})
    s.repo.check_out_again("src/text.txt", "top.txt")
    s.worker.write(_BOTH_ENDINGS)


@shape
def eol_mixed(s: Shape) -> None:
    """CRLF was committed before ``text=auto`` was set."""
    s.repo.commit({"dos.md": "a\r\nb\r\n"})
    s.repo.commit({".gitattributes": "* text=auto\n"})
    s.worker.write({"dos.md": "a\r\nb\r\nc\r\n", "new.md": "a\r\n"})


@shape
def ident(s: Shape) -> None:
    """``$Id$`` is expanded, twice in one file."""
    s.repo.commit({".gitattributes": "*.c ident\n", "id.c": "$Id$\nbefore\n$Id$\n"})
    s.repo.check_out_again("id.c")
    s.worker.replace("id.c", "before", "after")


@shape
def encoding(s: Shape) -> None:
    """UTF-16 in the checkout, UTF-8 in Git."""
    attributes = "*.ps1 text working-tree-encoding=UTF-16LE\n"
    s.repo.commit({".gitattributes": attributes, "wide.ps1": "one\n".encode("utf-16-le")})
    s.worker.write({"wide.ps1": "one more\n".encode("utf-16-le")})


def _both_edit(s: Shape, attribute: str, sibling_line: str = "line 19") -> None:
    s.repo.commit({".gitattributes": f"both.cfg {attribute}\n", "both.cfg": LINES})
    s.worker.replace("both.cfg", "line 02", "worker")
    s.sibling.replace("both.cfg", sibling_line, "sibling")


@shape
def merge_driver(s: Shape) -> None:
    """A custom driver merges one file."""
    s.repo.config({"merge.custom.driver": "echo by the driver >%A"})
    _both_edit(s, "merge=custom")


@shape
def merge_union(s: Shape) -> None:
    """Both sides of what would be a conflict are kept."""
    _both_edit(s, "merge=union", sibling_line="line 02")


@shape
def merge_binary(s: Shape) -> None:
    """One file must never be merged as text."""
    _both_edit(s, "-merge")


@shape
def conflict(s: Shape) -> None:
    """Two units change the same line."""
    s.sibling.replace("src/text.txt", "line 02", "sibling")


@shape
def rename_edit(s: Shape) -> None:
    """One unit edits the file that the other renames."""
    s.sibling.replace("src/old-name.txt", "LINE 20", "SIBLING")


@shape
def dir_rename(s: Shape) -> None:
    """One unit adds a file to the directory that the other renames."""
    s.worker.write({"far/deep/late.txt": "late\n"})
    s.sibling.move("far/deep", "far/deeper")


@shape
def no_filemode(s: Shape) -> None:
    """The executable bit means nothing."""
    s.repo.config({"core.fileMode": "false"})
    s.repo.run("chmod +x top.txt")
    s.worker.write({"new.sh": "true\n"}, executable=True)


@shape
def odd_names(s: Shape) -> None:
    """Names with Latin-1 bytes, newlines and glob characters."""
    s.clause, s.needs = "S12.1", ("Linux",)
    old, new, ignored = map(os.fsdecode, [b"d\xe9j\xe0.txt", b"\xfcber", b"\xff.log"])
    s.repo.commit({old: "latin\n", "line\nbreak": "break\n", "gl*b[0].txt": "glob\n"})
    s.worker.write({old: "edited\n", new: "new\n", "one\nmore": "more\n", ignored: "log\n"})
    s.worker.remove("line\nbreak")


@shape
def swaps(s: Shape) -> None:
    """Files, directories and links take each other's places."""
    s.repo.link("was-link", "top.txt")
    s.repo.commit({"was-file": "1\n", "to-file/in": "2\n", "to-link/in": "3\n"})
    s.worker.remove("was-link", "was-file", "to-file", "to-link")
    s.worker.write({"was-link/in": "4\n", "was-file/in": "5\n", "to-file": "6\n"})
    s.worker.link("to-link", "src")


@shape
def racy(s: Shape) -> None:
    """An edit keeps the size and the time stamp that the index recorded."""

    def edit_unseen(site: Site) -> None:
        path = site.path / "top.txt"
        before = path.stat()
        path.write_text("later\n")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    s.worker.write({"top.txt": "first\n"})
    s.worker.git("add top.txt")
    s.worker.do(edit_unseen)
