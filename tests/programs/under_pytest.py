"""Tests for the pytest plugin to watch."""

import pytest
import torch


def spoilt_gradient():
    weight = torch.zeros(2).cuda().requires_grad_()
    weight.log().sum().backward()  # @guilty


@pytest.fixture
def spoilt_fixture():
    spoilt_gradient()


def test_before():
    assert torch.ones(2).cuda().sum().item() == 2


def test_guilty_and_never_waits():
    spoilt_gradient()


def test_between():
    assert torch.ones(2).cuda().sum().item() == 2


def test_guilty_at_the_same_line():
    spoilt_gradient()


def test_guilty_and_fails_by_itself():
    spoilt_gradient()
    raise ValueError("its own error")


def test_with_a_guilty_fixture(spoilt_fixture):
    raise AssertionError("its setup should have failed")


@pytest.mark.nanwatch_ok
def test_on_purpose():
    spoilt_gradient()


@pytest.mark.xfail(strict=True)
def test_known_to_be_guilty():
    spoilt_gradient()


def test_after():
    assert torch.ones(2).cuda().sum().item() == 2
