"""Broken controllers, which show that the conformance suite catches what it claims to."""
