"""The real handlers, engine and adapters under seeded faults, on a virtual clock."""
