"""INIT: changing the attributes of existing pictures."""
