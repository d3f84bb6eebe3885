"""Trains the small models that ship with nervous. Not part of the installed package."""
