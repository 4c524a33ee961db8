"""Scenes as pictures, with no display, browser or GPU. It follows the lab's shaders."""
