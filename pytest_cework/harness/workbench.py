"""The part of a lab that knows of no controller."""

from functools import cached_property

from pytest_cework.harness.fakes.agents import Agents
from pytest_cework.harness.repos import DEFAULT_FILES, Files, Repo, Templates
from pytest_cework.harness.sandbox import Sandbox
from pytest_cework.harness.sentinels import Sentinels
from pytest_cework.harness.wording import Wording


class Workbench:
    """A sandbox with fake agents, sentinels and repositories."""

    def __init__(self, sandbox: Sandbox, templates: Templates) -> None:
        self.sandbox = sandbox
        self.agents = Agents(sandbox)
        self.repos: list[Repo] = []
        """The repositories that are searched for secrets and leaks."""
        self.sentinels = Sentinels(sandbox, self.agents, self.repos)
        self.wording = Wording()
        self._templates = templates

    @cached_property
    def repo(self) -> Repo:
        """The default repository, made on first use. Assign to it to use another."""
        return self.new_repo("repo")

    def new_repo(self, name: str, files: Files = DEFAULT_FILES) -> Repo:
        """A repository with *files* in one commit on ``main``."""
        self.repos.append(self._templates.copy(self.sandbox, name, files))
        return self.repos[-1]
