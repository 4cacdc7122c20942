"""Bytes to pixels and back: video, images, masks and flow."""
