import os

import pytest

from cework.system import startup


@pytest.mark.parametrize("users", [{}, {"SSL_CERT_FILE": "/etc/ours.pem"}])
def test_the_users_certificate_settings_are_as_they_were(users, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(users))
    startup.import_pygit2()
    assert os.environ == users
