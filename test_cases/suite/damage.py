"""Random damage to JSON, for the mutation tests."""

JUNK = [None, True, "", "W1", "\ud800", 0, -1, 1.5, 1e13, 10**400, float("nan"), [], {}, [1, 2]]


def damage(value, rng):
    """A copy with one part, at any depth, dropped, repeated or replaced."""
    if not value or not isinstance(value, (dict, list)) or rng.random() < 0.1:
        return rng.choice(JUNK)
    value = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    roll = rng.random()
    if roll < 0.1:
        del value[key]
    elif roll < 0.2 and isinstance(value, list):
        value.append(value[key])
    else:
        value[key] = damage(value[key], rng)
    return value


def damage_bytes(data, rng):
    at = rng.randrange(len(data))
    patch = rng.choice([b"", bytes([rng.randrange(256)]), b"e999", b'"', b"[", b"\\", b"-"])
    return data[:at] + patch + data[at + rng.choice([0, 1, 1, 20, len(data)]) :]
