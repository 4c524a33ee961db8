"""Accounts, and the experiments that people save."""
