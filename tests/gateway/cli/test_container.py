"""What the entry point does without root. The hand-over is in tests/seed/test_volume.py."""

import os
import signal
import socket

import pytest

from gateway.cli import container


@pytest.mark.parametrize(
    ("host", "has_ipv6", "bound"),
    [("::", True, "::"), ("::", False, "0.0.0.0"), ("::1", False, "::1")],
)
def test_every_address_means_ipv4_on_a_kernel_with_no_ipv6(monkeypatch, host, has_ipv6, bound):
    started = []
    monkeypatch.delenv("MEMORIES_CONTAINER", raising=False)
    monkeypatch.setenv("HOST", host)
    monkeypatch.setattr(socket, "has_dualstack_ipv6", lambda: has_ipv6)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(os, "execvp", lambda _, line: started.append((line, os.environ["HOST"])))
    container.main(["memories", "serve"])
    assert started == [(["memories", "serve"], bound)]
