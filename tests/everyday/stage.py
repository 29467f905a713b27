"""Cheap worlds, one at a time: each has the same directory, and the same fork server."""

import shutil

from pytest_cework import Sandbox
from pytest_cework.harness.sandbox import let_children_hear_signals, path_without_agents

from .forkserver import ForkServer
from .world import World


class Stage:
    def __init__(self, root, python):
        self._root = root
        self._path = path_without_agents(root / "path")
        let_children_hear_signals()
        self._server = ForkServer(python, root / "world" / "home")
        self._templates = {}

    def new_world(self, files=None):
        """A world, with a repository of *files* if any are given. The last one is deleted."""
        shutil.rmtree(self._root / "world", ignore_errors=True)
        world = World(Sandbox(self._root / "world", self._path), self._server)
        if files:
            self._seed(world, files)
        return world

    def _seed(self, world, files):
        key = frozenset(files.items())
        if key in self._templates:
            shutil.copytree(self._templates[key], world.repo)
        else:
            world.seed(files)
            template = self._root / f"template-{len(self._templates)}"
            self._templates[key] = shutil.copytree(world.repo, template)

    def close(self):
        self._server.close()
