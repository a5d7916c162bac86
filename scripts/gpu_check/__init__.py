"""Runs the GPU tests of an unpacked bundle. Needs only the standard library."""
