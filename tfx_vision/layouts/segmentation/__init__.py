"""Layouts of images with masks. `Item.annotations` holds the mask, unless the split has none."""
