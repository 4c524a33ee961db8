"""Hermite block steps for many bodies under the direct sum, with tight groups set apart."""
