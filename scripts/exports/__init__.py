"""Tests of `tributary export` on the systems that it writes for. scripts/test-exports runs them."""
