"""Names for rules that outlast edits to the settings around them."""

import hashlib

from taskwarden.plugin import Rule


def digest(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=6).hexdigest()


def key_of(rule: Rule) -> str:
    """A rule stays the same one for as long as it is for the same tasks."""
    match = rule.match.model_dump(exclude_none=True) if rule.match else {}
    return digest([sorted((name, sorted(values)) for name, values in match.items()), rule.when])
