import importlib.util

import pytest

from tests.runtimes import fake_vercel, services


@pytest.fixture
def vercel(monkeypatch):
    if importlib.util.find_spec("vercel") is None:
        services.missing("no Vercel SDK: pip install '.[vercel]'")
    services.require_jail()
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    service = fake_vercel.Service()
    yield service
    service.close()
