"""Scriptable stand-ins for agent CLIs. This file stays empty, as each fake imports it."""
