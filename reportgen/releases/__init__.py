"""Releases: writing them into a site, opening them again, and all that starts from them."""
